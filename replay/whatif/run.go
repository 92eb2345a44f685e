package whatif

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// life is what became of one pod in one run.
type life struct {
	ours   bool // it was this scheduler's to place, within the stretch
	tied   bool // a DaemonSet's or a static pod, which alone keeps no node in use
	starts bool // a kubelet reported its start

	node                  string // the last that it had
	arrived, bound, ended time.Time
	leaving               bool
	reason                string // why it is pending
	lost                  string // why it has no replacement, if it had to leave its node

	preempted uint64 // the event that made it a victim, or 0
	preemptor string
}

func (l *life) pending() bool { return l.node == "" && l.ended.IsZero() && !l.leaving && l.lost == "" }

// run follows every pod's life on a state. The recorded run and the other are measured by this same code.
type run struct {
	state    *projector.State
	lives    map[eventlog.Ref]*life
	profiles []string // of the recorded Epoch; nil if every pod is ours
}

func newRun(state *projector.State) *run {
	r := &run{state: state, lives: map[eventlog.Ref]*life{}}
	if epoch, _ := state.Epoch(); epoch != nil {
		r.profiles = profilesOf(epoch)
	}
	for pod := range state.Pods() {
		if !pod.Finished() {
			r.see(pod)
		}
	}
	return r
}

// profilesOf reads the names alone, so that a configuration with plugins that this program lacks will do.
func profilesOf(epoch *eventlog.Epoch) (names []string) {
	var logged struct {
		Configuration struct {
			Profiles []struct{ SchedulerName string }
		}
	}
	err := json.Unmarshal(epoch.Config, &logged)
	if err != nil || epoch.Mode != eventlog.ModeLive {
		return nil
	}
	for _, profile := range logged.Configuration.Profiles {
		names = append(names, profile.SchedulerName)
	}
	return names
}

// follow takes an event that the state has just folded.
func (r *run) follow(e eventlog.Event) {
	if epoch, ok := e.Body.(*eventlog.Epoch); ok {
		r.profiles = profilesOf(epoch)
	}
	for _, touch := range r.state.Touched() {
		if touch.Kind != eventlog.KindPod {
			continue
		}
		if pod := r.state.Pod(touch.Key); pod != nil {
			r.see(pod)
		} else if touch.Old != nil && r.lives[touch.Old.Ref] != nil {
			r.lives[touch.Old.Ref].end(e.Time)
		}
	}
}

func (l *life) end(now time.Time) {
	if l.ended.IsZero() {
		l.ended = now
	}
}

func (r *run) see(pod *projector.Pod) {
	now := r.state.Time()
	l := r.lives[pod.Ref]
	if l == nil {
		l = &life{arrived: now, tied: tiedToNode(pod.Value)}
		r.lives[pod.Ref] = l
	}
	if pod.Finished() {
		l.end(now)
		return
	}
	if pod.Value.Spec.NodeName == "" && !l.ours {
		l.ours = r.profiles == nil || slices.Contains(r.profiles, pod.Value.Spec.SchedulerName)
	}
	if node := pod.Node(); node != l.node {
		l.node = node
		l.bound = now
	}
	l.leaving = pod.Terminating()
	l.reason = cmp.Or(pod.Reason(), simulate.WhyNotCreated(pod.Value))
	l.starts = pod.Value.Status.StartTime != nil
	// Another scheduler's victim with no grace period is never seen terminating.
	marked := journal.Disruption(pod.Value) == corev1.PodReasonPreemptionByScheduler && (l.leaving || r.state.Mode() == eventlog.ModeShadow)
	switch {
	case pod.Requeuing(): // it will be pending again
		l.leaving = false
	case pod.Eviction != nil:
		l.preempted = pod.Eviction.Seq
		l.preemptor = pod.Eviction.Pod.String()
	case marked && l.preempted == 0:
		l.preempted = r.state.Seq()
	case !marked && !l.leaving:
		l.preempted = 0
		l.preemptor = "" // the eviction failed, or was withdrawn
	}
}

func tiedToNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "DaemonSet" || owner.Kind == "Node"
	})
}
