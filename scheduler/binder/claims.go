package binder

import (
	"context"

	"github.com/cockroachdb/errors"
)

var errNoClaims = refusal(errors.New("this build cannot write ResourceClaims"))

// reserveClaims writes each claim's finalizer, allocation and reservedFor.
func (t *Task) reserveClaims(context.Context) error {
	if len(t.order.Claims) > 0 {
		return errNoClaims
	}
	return nil
}

// releaseClaims makes sure that no allocation of a binding that was given up can still land. An error is retried.
func (t *Task) releaseClaims(context.Context) error { return nil }

// deallocateClaims frees the claims that pin a pending pod to a node where it cannot run.
func (t *Task) deallocateClaims(ctx context.Context) error { return t.reserveClaims(ctx) }
