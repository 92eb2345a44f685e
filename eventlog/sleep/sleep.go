// Package sleep waits for a while, unless a context ends first. It is for the loops that poll or retry, and never
// for the fold or the core, which have no clock. Its names may change between releases.
package sleep

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
)

// For returns nil once the duration has passed, or the context's error as soon as that ends.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return errors.WithStack(ctx.Err())
	case <-time.After(duration):
		return nil
	}
}
