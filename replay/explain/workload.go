package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

// namedGroups bounds the reasons and the terminating pods that a workload's answer names.
const namedGroups = 3

// Workload is how a controller's pods stand, in numbers and in sentences.
type Workload struct {
	Answer []string `json:"answer"`
	*census.Workload
}

// WorkloadOf answers for a controller on the core's state. now decides which terminating pods are overdue.
func WorkloadOf(core *scheduler.Core, namespace string, owner store.Owner, now time.Time) *Workload {
	w := &Workload{Workload: census.WorkloadOf(core, namespace, owner, now)}
	w.Answer = slices.Concat(w.counts(), w.rollout(), w.pending(), w.neverCreated(), w.terminating())
	return w
}

func (w *Workload) counts() []string {
	name := fmt.Sprintf("%s %s/%s", w.Kind, w.Namespace, w.Name)
	placed := fmt.Sprintf("%d placed", w.Placed)
	if w.OnDeadNodes > 0 {
		placed += fmt.Sprintf(" (%d on nodes that are down)", w.OnDeadNodes)
	}
	rest := fmt.Sprintf("%d stuck terminating", w.Stuck)
	if w.Finished > 0 {
		rest += fmt.Sprintf(", %d finished", w.Finished)
	}
	if w.Wanted == nil {
		return []string{
			sentence("%s: %s, %d pending, %s", name, placed, w.Pending, rest),
			sentence("How many it wants is not known: the %s is gone, or is not recorded", w.Kind),
		}
	}
	list := []string{sentence("%s: %d wanted, %s, %d pending, %d never created, %s", name, *w.Wanted, placed, w.Pending, *w.NeverCreated, rest)}
	if w.FromReplicaSets {
		list = append(list, sentence("The %s itself is not recorded, so that is what its ReplicaSets want", w.Kind))
	}
	return list
}

func (w *Workload) rollout() []string {
	if w.Rollout == nil {
		return nil
	}
	return []string{sentence("Its rollout to %s is not finished: of the placed pods, %d new and %d old", w.Rollout.ReplicaSet, w.Rollout.Placed, w.Placed-w.Rollout.Placed)}
}

func (w *Workload) pending() []string {
	var parts []string
	rest := w.Pending
	for _, r := range w.Reasons[:min(len(w.Reasons), namedGroups)] {
		parts = append(parts, fmt.Sprintf("%d like %s (%s)", r.Count, r.Example, r.Reason))
		rest -= r.Count
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d for other reasons", rest))
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{sentence("Pending: %s", strings.Join(parts, "; "))}
}

func (w *Workload) neverCreated() (list []string) {
	var sets []string
	for _, r := range w.Refusals {
		sets = append(sets, fmt.Sprintf("the ReplicaSet %s (%s)", r.ReplicaSet, r.Reason))
	}
	if len(sets) > 0 {
		list = append(list, sentence("The API server refuses to create the pods of %s, as it does for a quota or an admission policy, "+
			"so no scheduler sees them; that ReplicaSet's events have the message", strings.Join(sets, " and of ")))
	}
	switch {
	case len(list) > 0 || w.NeverCreated == nil || *w.NeverCreated == 0:
		return list
	case w.Kind == "StatefulSet" && w.Pending+len(w.Terminating) > 0:
		return []string{"Unless its podManagementPolicy is Parallel, it creates no pod while an earlier one is not ready."}
	}
	return []string{"The log does not show why a pod was not created, such as for a quota; the controller's events do."}
}

func (w *Workload) terminating() (list []string) {
	for _, pod := range w.Terminating[:min(len(w.Terminating), namedGroups)] {
		text := pod.Name + " is terminating"
		if pod.Stuck {
			text = pod.Name + " is stuck terminating"
		}
		if pod.Node != "" {
			text += " on " + pod.Node
		}
		if pod.DeadNode {
			text += ", which is down and cannot report its end"
		} else {
			text += ", with a grace period until " + pod.Deadline.Format(time.RFC3339)
		}
		if w.Kind == "StatefulSet" || w.Kind == "DaemonSet" {
			text += "; it is not replaced until it is gone"
		}
		list = append(list, text+".")
	}
	if more := len(w.Terminating) - namedGroups; more > 0 {
		list = append(list, sentence("The same holds for %d more", more))
	}
	return list
}

// present returns the state at the horizon, for reading.
func (q *lookup) present(ctx context.Context) (_ *projector.State, err error) {
	if q.atHorizon == nil {
		q.atHorizon, err = store.StateAt(ctx, q.log, q.horizon.Seq)
	}
	return q.atHorizon, err
}

// workload returns nil if this program cannot run the log's rules. The pod's story then says why.
func (q *lookup) workload(ctx context.Context, namespace string, owner store.Owner) *Workload {
	state, err := q.present(ctx)
	if err != nil {
		return nil
	}
	core, err := scheduler.New(state, q.options)
	if err != nil {
		return nil
	}
	return WorkloadOf(core, namespace, owner, q.Now)
}

// namedOwner returns the controller that a query by owner found a pod by, with the kind as Kubernetes spells it.
func namedOwner(query store.Query, pod store.Pod) store.Owner {
	if pod.Owner.Name == query.Owner.Name {
		return pod.Owner
	}
	return pod.Owner.Parent()
}

// withoutPods answers for a workload that never had a pod, and so is not in the index. It returns nil if the target names none.
func (q *lookup) withoutPods(ctx context.Context) *Story {
	for _, query := range interpretations(q.Target, q.Namespace) {
		if query.Owner.Kind == "" || q.selects() {
			continue
		}
		state, err := q.present(ctx)
		if err != nil {
			return nil
		}
		namespace := onlyNamespace(census.NamespacesOf(state, query.Owner), query.Namespace)
		if namespace == "" {
			continue
		}
		w := q.workload(ctx, namespace, query.Owner)
		if w == nil || w.Placed+w.Pending+w.Finished+len(w.Terminating) > 0 {
			return nil
		}
		s := q.storyWithoutPod(w.Answer)
		s.Workload = w
		return s
	}
	return nil
}

func (q *lookup) storyWithoutPod(answer []string) *Story {
	s := &Story{Answer: answer, Fate: Uncreated, Life: []Step{}}
	s.Attempt = Attempt{Check: Unrecorded, Placement: simulate.NewPlacement(&eventlog.Decision{}, nil)}
	if !q.timeless {
		s.At = &q.horizon
	}
	return s
}

// onlyNamespace refuses to guess between namespaces, except for the one that kubectl would take. It then returns "".
func onlyNamespace(namespaces []string, asked string) string {
	switch {
	case asked != "" && slices.Contains(namespaces, asked):
		return asked
	case asked != "":
		return ""
	case len(namespaces) == 1:
		return namespaces[0]
	case slices.Contains(namespaces, metav1.NamespaceDefault):
		return metav1.NamespaceDefault
	}
	return ""
}

// openWith puts the answers of a workload and a gang before the pod's, which then has to name its pod. Either may be nil.
func (s *Story) openWith(w *Workload, g *Gang) {
	s.Workload = w
	s.Gang = g
	if opening := slices.Concat(s.Openings()...); len(opening) > 0 {
		s.Answer[0] = s.Pod + ": " + s.Answer[0]
		s.Answer = slices.Concat(opening, s.Answer)
	}
}

// Openings returns the paragraphs with which Answer begins before it comes to the pod.
func (s *Story) Openings() (paragraphs [][]string) {
	if s.Workload != nil {
		paragraphs = append(paragraphs, s.Workload.Answer)
	}
	if s.Gang != nil && len(s.Gang.Answer) > 0 {
		paragraphs = append(paragraphs, s.Gang.Answer)
	}
	return paragraphs
}
