package binder

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
)

// sharedJoin adds pods to the users of one allocated claim. Writes to one object only contend with
// each other, so one is in flight, and the pods that arrive meanwhile all go in the next.
type sharedJoin struct {
	claim eventlog.Ref

	// These belong to the Binder.
	waiting []*Task // the bindings that go in the next write
	members []*Task // the bindings in the write that is in flight

	// These belong to Run while the task is running.
	users  []consumer
	result joinResult
}

// joinResult is the claim as a shared write left it, or why it failed.
type joinResult struct {
	claim *resourcev1.ResourceClaim
	err   error
}

// awaitSharedJoin waits for a shared write, and returns its result when it is run again.
func (t *Task) awaitSharedJoin() (*resourcev1.ResourceClaim, error) {
	result := t.claims.joined
	if result == nil {
		t.last.next = awaitJoin
		return nil, errWait
	}
	t.claims.joined = nil
	if refused := admissionIn(result.err); refused != nil {
		t.last.refusal = refused
	}
	return result.claim, result.err
}

// awaitJoin adds a binding to the next shared write of its claim. That write takes one place in the window for all its
// members.
func (b *Binder) awaitJoin(member *Task) {
	b.leaveWindowForGood(member)
	claim := member.order.Claims[member.claims.done].Claim
	if t := b.joins[claim]; t != nil {
		t.join.waiting = append(t.join.waiting, member)
		return
	}
	b.submitJoin(claim, []*Task{member})
}

func (b *Binder) submitJoin(claim eventlog.Ref, members []*Task) {
	t := &Task{options: &b.options, join: &sharedJoin{claim: claim, waiting: members}, pod: members[0].pod, lane: laneBindings}
	for _, member := range members {
		t.priority = max(t.priority, member.priority)
	}
	b.joins[claim] = t
	b.enterWindow(t)
	b.enqueue(t)
}

// takeMembers fixes the members of a write that is about to start.
func (j *sharedJoin) takeMembers() {
	j.members = j.waiting
	j.waiting = nil
	for _, member := range j.members {
		j.users = append(j.users, member.consumer())
	}
}

func (t *Task) writeSharedJoin(ctx context.Context) {
	claim, err := t.joinClaim(ctx, t.join.claim, nil, t.join.users)
	t.join.result = joinResult{claim: claim, err: err}
	t.last.next = finished
}

func (b *Binder) closeJoin(j *sharedJoin) {
	delete(b.joins, j.claim)
	for _, member := range j.members {
		member.claims.joined = &j.result
		member.claims.begun = member.claims.begun || !definite(j.result.err)
		b.enqueue(member)
	}
	if len(j.waiting) > 0 {
		b.submitJoin(j.claim, j.waiting)
	}
}

// joinClaim adds as many of the users as there is room for to a claim that is already allocated. If want is given, the
// claim must have exactly those devices.
func (t *Task) joinClaim(ctx context.Context, ref eventlog.Ref, want *resourcev1.AllocationResult,
	users []consumer,
) (*resourcev1.ResourceClaim, error) {
	claim, err := t.getClaim(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case claim == nil:
		return nil, permanent(errors.Newf("claim %s got deleted in the meantime", ref.Key))
	case claim.Status.Allocation == nil && want == nil:
		return nil, permanent(errors.Newf("claim %s got deallocated elsewhere in the meantime", ref.Key))
	case claim.Status.Allocation == nil:
		err = permanent(errors.Newf("claim %s changed in the meantime", ref.Key))
		if slices.Contains(claim.Finalizers, resourcev1.Finalizer) {
			err = errors.Mark(err, errBeingAllocated)
		}
		return nil, err
	case want != nil && !slices.EqualFunc(want.Devices.Results, claim.Status.Allocation.Devices.Results, sameDevice):
		return nil, permanent(errors.Newf("claim %s got allocated elsewhere in the meantime", ref.Key))
	}
	// With no version, the write does not conflict with a pod that leaves. The server refuses a user of a claim that has no devices.
	var patch struct {
		Metadata metadata `json:"metadata"`
		Status   struct {
			Order       []metadata `json:"$setElementOrder/reservedFor"`
			ReservedFor []consumer `json:"reservedFor"`
		} `json:"status"`
	}
	patch.Metadata = preconditions(ref.UID, "")
	for _, user := range claim.Status.ReservedFor {
		patch.Status.Order = append(patch.Status.Order, metadata{UID: user.UID})
	}
	for _, user := range users {
		if !isUser(claim, user.UID) && len(patch.Status.Order) < resourcev1.ResourceClaimReservedForMaxSize {
			patch.Status.Order = append(patch.Status.Order, metadata{UID: user.UID})
			patch.Status.ReservedFor = append(patch.Status.ReservedFor, user)
		}
	}
	if len(patch.Status.ReservedFor) == 0 {
		return claim, nil
	}
	claim, err = patchClaim(ctx, t, ref.Key, types.StrategicMergePatchType, patch, "status")
	return claim, errors.Wrapf(err, "add reservation to claim %s", ref.Key)
}

func isUser(claim *resourcev1.ResourceClaim, pod types.UID) bool {
	return slices.ContainsFunc(claim.Status.ReservedFor, func(user consumer) bool { return user.UID == pod })
}

func sameDevice(a, b resourcev1.DeviceRequestAllocationResult) bool {
	return a.Request == b.Request && a.Driver == b.Driver && a.Pool == b.Pool && a.Device == b.Device && ptr.Equal(a.ShareID, b.ShareID)
}
