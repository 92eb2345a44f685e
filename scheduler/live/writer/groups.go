package writer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	// reviewGroupsEvery bounds how often a group is looked at, since that takes a pass over its members.
	reviewGroupsEvery = 250 * time.Millisecond
	// rewriteAfter is the least time between two writes that differ only in a message. A write that
	// the group does not come to show is repeated after this time too, and then ever more seldom.
	rewriteAfter        = 3 * time.Second
	maxRewriteDoublings = 7
)

// groupReports keeps the status of the groups' objects up to date. No Outcome follows such a write. The writer instead
// compares what each group should say with what the log shows of it, whenever either changes and after each Epoch.
type groupReports struct {
	byKey map[eventlog.GroupKey]*groupReport
	// stale has the groups to look at, each with the earliest time for that.
	stale      map[eventlog.GroupKey]time.Time
	lastReview time.Time
	due        time.Time // zero if no group is stale
}

// groupReport is what this Epoch has told one group's object.
type groupReport struct {
	uid       types.UID
	written   binder.GroupStatus
	writtenAt time.Time
	repeats   int
	ignored   string // the fields that an Event has named

	failure    string    // why its bindings were last withdrawn
	belowSince time.Time // zero unless some members are bound, and too few
	lacking    int       // how many more it needs, once it has stayed so
}

// BelowMinimum is a gang that has stayed below its minimum, while some of its members are bound.
type BelowMinimum struct {
	Group   eventlog.GroupKey
	Lacking int
}

// BelowMinimum returns those gangs, sorted.
func (w *Writer) BelowMinimum() (gangs []BelowMinimum) {
	for key, report := range w.groups.byKey {
		if report.lacking > 0 {
			gangs = append(gangs, BelowMinimum{Group: key, Lacking: report.lacking})
		}
	}
	slices.SortFunc(gangs, func(a, b BelowMinimum) int { return a.Group.Compare(b.Group) })
	return gangs
}

// groupChanged has a group's barrier and its status looked at. The key may be zero.
func (w *Writer) groupChanged(key eventlog.GroupKey) {
	if key.IsZero() || !w.scheduling() {
		return
	}
	if b := w.barriers[key]; b != nil {
		b.changed = true
	}
	w.groups.stale[key] = time.Time{}
	w.groups.due = w.groups.lastReview.Add(reviewGroupsEvery)
}

// noteGroups marks the groups that an event concerns.
func (w *Writer) noteGroups(body eventlog.Body) {
	if !w.state.HasGroups() {
		return
	}
	w.groupChanged(w.groupConcerned(body))
	for _, victim := range w.victimsConcerned(body) {
		w.groupChanged(w.core.GroupOf(victim.Key))
	}
}

// victimsConcerned returns the pods that an event marks as terminating, or that it may spare after all.
func (w *Writer) victimsConcerned(body eventlog.Body) []eventlog.Ref {
	var ended *projector.Open
	switch body := body.(type) {
	case *eventlog.Decision:
		if body.Withdraws == 0 {
			return body.Victims
		}
		ended = w.state.Open(body.Withdraws)
	case *eventlog.Outcome:
		ended = w.state.Open(body.Decision)
	}
	if ended == nil {
		return nil
	}
	return ended.Victims
}

// groupConcerned returns the group that an event is about, or that its pod belongs to in the present state.
func (w *Writer) groupConcerned(body eventlog.Body) eventlog.GroupKey {
	switch body := body.(type) {
	case *eventlog.Observed:
		if body.Kind.IsGroup() {
			return eventlog.GroupKey{Kind: body.Kind, Key: body.Key}
		}
		if body.Kind == eventlog.KindPod {
			return w.core.GroupOf(body.Key)
		}
	case *eventlog.Decision:
		return w.core.GroupOf(body.Pod.Key)
	case *eventlog.Progress:
		return w.core.GroupOf(body.Pod.Key)
	case *eventlog.Outcome:
		return w.core.GroupOf(body.Pod)
	}
	return eventlog.GroupKey{}
}

func (w *Writer) reportFailure(key eventlog.GroupKey, message string) {
	report := w.reportOf(key)
	if report != nil {
		report.failure = message
		w.groupChanged(key)
	}
}

// reportOf returns nil for a group that has no object.
func (w *Writer) reportOf(key eventlog.GroupKey) *groupReport {
	group := w.state.Group(key)
	if group == nil || group.Object == nil {
		delete(w.groups.byKey, key)
		return nil
	}
	report := w.groups.byKey[key]
	if report == nil || report.uid != group.Object.UID {
		report = &groupReport{uid: group.Object.UID}
		w.groups.byKey[key] = report
	}
	return report
}

// reviewGroups writes what the stale groups lack.
func (w *Writer) reviewGroups(now time.Time) {
	g := &w.groups
	if g.due.IsZero() || now.Before(g.due) {
		return
	}
	g.lastReview = now
	g.due = time.Time{}
	for _, key := range slices.SortedFunc(maps.Keys(g.stale), eventlog.GroupKey.Compare) {
		again := g.stale[key]
		if !now.Before(again) {
			again = w.reviewGroup(key, now)
		}
		if again.IsZero() {
			delete(g.stale, key)
		} else {
			g.stale[key] = again
		}
		g.due = binder.Earlier(g.due, again)
	}
	if soonest := now.Add(reviewGroupsEvery); !g.due.IsZero() && g.due.Before(soonest) {
		g.due = soonest
	}
}

// reviewGroup returns when to look again even if nothing changes, or the zero time.
func (w *Writer) reviewGroup(key eventlog.GroupKey, now time.Time) (again time.Time) {
	report := w.reportOf(key)
	if report == nil {
		return time.Time{}
	}
	group := w.state.Group(key)
	profile := w.profileOf(group)
	if profile == "" {
		delete(w.groups.byKey, key)
		return time.Time{}
	}
	ref := binder.GroupRef{GroupKey: key, UID: report.uid}
	if fields := strings.Join(ignoredFields(group), ", "); fields != report.ignored {
		report.ignored = fields
		if fields != "" {
			w.notifyAfterAck(binder.IgnoredFields(ref, profile, fields))
		}
	}
	standing := w.standingOf(group, report, now)
	status := w.statusFor(group, &standing)
	status.Group = ref
	return binder.Earlier(standing.due, w.tellGroup(report, status, profile, now))
}

// ignoredFields adds a Volcano group's priority class if a member has another, since the members' own priorities count.
func ignoredFields(group *projector.Group) []string {
	class := group.Model.PriorityClassName
	for member := range group.Members() {
		if class != "" && member.Value.Spec.PriorityClassName != class {
			return append(slices.Clone(group.Model.Ignored), "spec.priorityClassName")
		}
	}
	return group.Model.Ignored
}

// tellGroup writes a status if that is news and not too soon. It returns when to look again, or the zero time.
func (w *Writer) tellGroup(report *groupReport, status wantedStatus, profile string, now time.Time) (again time.Time) {
	sameMessages := slices.EqualFunc(status.Conditions, report.written.Conditions, func(a, b binder.GroupCondition) bool { return a.Message == b.Message })
	hasMessage := slices.ContainsFunc(status.Conditions, func(c binder.GroupCondition) bool { return c.Message != "" })
	// The log has no messages, so only the last write tells whether the group has the right one.
	if status.shown && (sameMessages || !hasMessage) {
		report.written = status.GroupStatus
		report.repeats = 0
		return time.Time{}
	}
	switch {
	case status.Phase != report.written.Phase, !slices.EqualFunc(status.Conditions, report.written.Conditions, sameButForMessage):
		report.repeats = 0
	case now.Before(report.nextWrite()):
		return report.nextWrite()
	case !status.shown:
		report.repeats++
	}
	report.written = status.GroupStatus
	report.writtenAt = now
	if status.Group.Kind == eventlog.KindCoschedulingPodGroup {
		// Its schema has no conditions.
		c := status.Conditions[0]
		w.notifyAfterAck(binder.GroupWarning(status.Group, profile, c.Reason, c.Message))
		return time.Time{}
	}
	w.afterAck(func(*Append) { w.binder.WriteGroup(status.GroupStatus) })
	return report.nextWrite()
}

func (r *groupReport) nextWrite() time.Time {
	return r.writtenAt.Add(rewriteAfter << min(r.repeats, maxRewriteDoublings))
}

func sameButForMessage(a, b binder.GroupCondition) bool {
	return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason
}

// profileOf returns the profile that answers for a group, or "" if the group is another scheduler's.
func (w *Writer) profileOf(group *projector.Group) string {
	settings := w.core.Config()
	if group.Last != nil && settings.Profile(group.Last.Profile) != nil {
		return group.Last.Profile
	}
	var served []string
	for member := range group.Members() {
		if name := member.Value.Spec.SchedulerName; settings.Profile(name) != nil {
			served = append(served, name)
		}
	}
	switch {
	case len(served) > 0:
		return slices.Min(served)
	case w.writesPhaseOf(group):
		return volcano
	default:
		return ""
	}
}
