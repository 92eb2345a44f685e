package store

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// Pod is one incarnation of a pod, and where the log mentions it.
type Pod struct {
	eventlog.Ref
	Owner Owner
	// First and Last are the first and last event that mention it. For a pod that is older than the
	// log, First is the event that showed it, and Last is no earlier than the log's oldest moment.
	First, Last uint64
	Frames      []uint64
}

// Owner is a pod's controller.
type Owner struct{ Kind, Name string }

// Parent returns the Deployment or CronJob that would have given the owner its name.
func (o Owner) Parent() Owner {
	dash := strings.LastIndexByte(o.Name, '-')
	switch {
	case dash > 0 && o.Kind == "ReplicaSet":
		return Owner{Kind: "Deployment", Name: o.Name[:dash]}
	case dash > 0 && o.Kind == "Job" && strings.Trim(o.Name[dash+1:], "0123456789") == "":
		return Owner{Kind: "CronJob", Name: o.Name[:dash]}
	}
	return Owner{}
}

// is compares kinds in any case, and takes an empty kind for any kind.
func (o Owner) is(want Owner) bool {
	return o.Name != "" && nameMatches(want.Name, o.Name) && (want.Kind == "" || strings.EqualFold(o.Kind, want.Kind))
}

// Query selects the pods that match all of its fields that are set. Its names may be patterns, as path.Match takes them.
type Query struct {
	Namespace, Name string
	UID             types.UID
	// Owner may also be the Deployment of the pod's ReplicaSet, or the CronJob of its Job.
	Owner Owner
}

// Matches reports whether the query selects a pod.
func (q Query) Matches(pod Pod) bool {
	return nameMatches(q.Namespace, pod.Namespace) && nameMatches(q.Name, pod.Name) &&
		(q.UID == "" || q.UID == pod.UID) && (q.Owner.Name == "" || pod.Owner.is(q.Owner) || pod.Owner.Parent().is(q.Owner))
}

// term returns a name that every match has, by which a stretch's filter can rule them out, or "" if there is none.
func (q Query) term() string {
	term := cmp.Or(string(q.UID), q.Name, q.Owner.Name)
	if isPattern(term) {
		return ""
	}
	return term
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

func nameMatches(want, name string) bool {
	if !isPattern(want) {
		return want == "" || want == name
	}
	matched, _ := path.Match(want, name) // a malformed pattern matches nothing
	return matched
}

// Life returns the events that mention a pod, as subject, victim or displaced, with the Outcomes of those decisions.
func Life(ctx context.Context, log eventlog.Log, pod Pod) ([]eventlog.Event, error) {
	var life []eventlog.Event
	decisions := map[uint64]bool{}
	for _, frame := range pod.Frames {
		chunk, err := eventlog.ReadChunk(ctx, log, frame)
		if err != nil {
			return nil, err
		}
		for _, e := range chunk.Events {
			outcome, isOutcome := e.Body.(*eventlog.Outcome)
			switch {
			case slices.Contains(subjects(e.Body), pod.Ref):
				life = append(life, e)
				decisions[e.Seq] = e.Body.Type() == eventlog.TypeDecision
			case isOutcome && concerns(outcome, pod.Key):
				// An Outcome has no UID, so it may be about another pod of the same name.
				duringLife := outcome.Decision > pod.First && e.Seq <= pod.Last
				if decisions[outcome.Decision] || duringLife {
					life = append(life, e)
				}
			}
		}
	}
	return life, nil
}

func concerns(outcome *eventlog.Outcome, pod eventlog.Key) bool {
	return outcome.Pod == pod ||
		slices.ContainsFunc(outcome.Written, func(w eventlog.Write) bool { return w.Kind == eventlog.KindPod && w.Key == pod })
}
