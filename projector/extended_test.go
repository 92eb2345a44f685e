package projector

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestAClaimThatABindingCreatesIsHeldUntilThereIsEvidence(t *testing.T) {
	const kind, allocatedAt = eventlog.KindResourceClaim, 12
	key := eventlog.Key{Name: "made"}
	type step func(f *folder, decision uint64)
	outcome := func(written ...eventlog.Write) step {
		return func(f *folder, decision uint64) {
			f.emit(&eventlog.Outcome{Decision: decision, Pod: ref("p").Key, Result: eventlog.ResultFailed, Written: written})
		}
	}
	allocated := outcome(eventlog.Write{Kind: kind, Key: key, Version: allocatedAt})
	seen := func(version uint64) step {
		return func(f *folder, _ uint64) { f.see(kind, key.Name, version, &resourcev1.ResourceClaim{}) }
	}
	deleted := func(version uint64) step {
		return func(f *folder, _ uint64) { f.see(kind, key.Name, version, nil) }
	}
	listed := func(version uint64) step {
		return func(f *folder, _ uint64) {
			f.emit(&eventlog.Synced{Kinds: []eventlog.SyncedKind{{Kind: kind, Version: version}}})
		}
	}
	// Only the last step of each history ends the hold.
	for name, steps := range map[string][]step{
		"it is never created":            {outcome()},
		"the outcome comes first":        {allocated, seen(10), seen(allocatedAt)},
		"the watch comes first":          {seen(allocatedAt), allocated},
		"it is deleted and made again":   {seen(8), allocated, deleted(9), seen(allocatedAt)},
		"it is gone before the outcome":  {seen(10), deleted(13), allocated},
		"a list shows that it is gone":   {allocated, listed(11), listed(13)},
		"it is deleted before it's seen": {allocated, seen(10), deleted(13)},
	} {
		f := newFolder(t)
		f.pod("p", "")
		decision := f.emit(&eventlog.Decision{
			Pod: ref("p"), Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: "a",
			Claims: []eventlog.ClaimChoice{{Claim: eventlog.Ref{Key: key}}}, Extended: &eventlog.ExtendedClaim{Name: key.Name},
		})
		for i, step := range steps {
			if !f.Reserved(kind, key) || len(f.ResourceClaims()) != 1 {
				t.Errorf("%s: the claim is not held before step %d", name, i)
			}
			step(f, decision)
		}
		if f.OpenCount() != 0 {
			t.Errorf("%s: the claim is still held", name)
		}
	}
}
