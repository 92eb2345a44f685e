package audit

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/words"
)

// omissions finds the times at which a scheduler was recording, but left out changes that the rules could have seen.
type omissions struct {
	rules  []*Rule
	synced bool
	// overdrafts has the time since which each namespace's changes are held back.
	overdrafts map[string]time.Time
}

func omissionsAfter(state *projector.State, rules []*Rule, at time.Time) *omissions {
	o := &omissions{rules: rules, synced: state.Synced(), overdrafts: map[string]time.Time{}}
	for _, namespace := range state.Overdrafts() {
		o.beginOverdraft(namespace, at)
	}
	return o
}

// add takes the next event, and returns a doubt for each omission that it ends.
func (o *omissions) add(e eventlog.Event) (doubts []string) {
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		o.synced = false
		return o.endOverdrafts(e.Time)
	case *eventlog.Synced:
		// Only the first of an Epoch is routine.
		if o.synced {
			doubts = o.doubtsOfRelisting(body, e.Time)
		}
		o.synced = true
	case *eventlog.Overdraft:
		if body.Over {
			return o.endOverdraft(body.Namespace, e.Time)
		}
		o.beginOverdraft(body.Namespace, e.Time)
	}
	return doubts
}

func (o *omissions) doubtsOfRelisting(synced *eventlog.Synced, at time.Time) (doubts []string) {
	for _, t := range recordedTypes {
		listed := slices.ContainsFunc(synced.Kinds, func(view eventlog.SyncedKind) bool { return view.Kind == t.kind })
		isRead := slices.ContainsFunc(o.rules, func(rule *Rule) bool { return len(rule.reads[t]) > 0 })
		if listed && (isRead || t == podType) {
			doubts = append(doubts, fmt.Sprintf("Some time before %s is unknown: the scheduler lost track of the changes to %ss, and recorded only their result.", words.Timestamp(at), t.kind))
		}
	}
	return doubts
}

// beginOverdraft ignores one that the rules cannot notice. A change to what a pod's summary has is never held back.
func (o *omissions) beginOverdraft(namespace string, at time.Time) {
	canBeHeldBack := func(r read) bool { return !r.field.inSummary }
	if slices.ContainsFunc(o.rules, func(rule *Rule) bool { return slices.ContainsFunc(rule.reads[podType], canBeHeldBack) }) {
		o.overdrafts[namespace] = at
	}
}

func (o *omissions) endOverdraft(namespace string, at time.Time) []string {
	since, found := o.overdrafts[namespace]
	if !found {
		return nil
	}
	delete(o.overdrafts, namespace)
	return []string{fmt.Sprintf("The time from %s to %s is unknown for the namespace %s: it was over its limit on the log, so changes to its pods were held back.",
		words.Timestamp(since), words.Timestamp(at), namespace)}
}

// endOverdrafts ends all that go on.
func (o *omissions) endOverdrafts(at time.Time) (doubts []string) {
	for _, namespace := range slices.Sorted(maps.Keys(o.overdrafts)) {
		doubts = append(doubts, o.endOverdraft(namespace, at)...)
	}
	return doubts
}
