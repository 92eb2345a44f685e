package simulate

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// VirtualStep is the time that a simulated decision takes.
const VirtualStep = time.Millisecond

// Result is how the pods that were pending at the start, or were created later, ended up.
type Result struct {
	Bound         int `json:"bound"`
	Unschedulable int `json:"unschedulable"`
	// BoundWithoutPreemption is how many pods would have been bound if none could preempt.
	BoundWithoutPreemption int `json:"boundWithoutPreemption"`
	Decisions              int `json:"decisions"`
	// DecideSeconds is all the time from the first decision to the last, queue and fold included.
	DecideSeconds float64           `json:"decideSeconds"`
	Placements    map[string]string `json:"placements"` // pod to node
	Pending       map[string]string `json:"pending"`    // pod to the reason; gated pods too
	Preempted     map[string]string `json:"preempted"`  // victim to preemptor
	// Workloads are those of the manifests, if these were applied to a cluster.
	Workloads   []Progress `json:"workloads,omitempty"`
	Assumptions []string   `json:"assumptions"`
}

// Simulation is a cluster, and some manifests to apply to it.
type Simulation struct {
	Cluster   []eventlog.Object
	Templates Templates         // of the Cluster's workloads, if more is known than these objects hold
	Manifests []eventlog.Object // from manifest.Set.Admit
	Config    *config.Config
	Core      scheduler.Options
	// ReplaceVictims has controllers replace the victims of preemption.
	ReplaceVictims bool
	// Log, if set, receives the events.
	Log eventlog.Store
}

// Run simulates manifests on their own. It writes its events to log, unless that is nil.
func Run(ctx context.Context, objects []eventlog.Object, settings *config.Config, options scheduler.Options, log eventlog.Store) (*Result, error) {
	return (&Simulation{Manifests: objects, Config: settings, Core: options, Log: log}).Run(ctx)
}

// Run applies the manifests before the first decision, and plays the cluster until it is at rest. Pods queue in the order
// of the objects. It takes the objects out of the Simulation, so that their memory can be freed.
func (sim *Simulation) Run(ctx context.Context) (*Result, error) {
	s, err := NewScratch(projector.New(), sim.Core)
	if err != nil {
		return nil, err
	}
	r := &running{result: &Result{Placements: map[string]string{}, Pending: map[string]string{}, Preempted: map[string]string{}}}
	if sim.Log != nil {
		r.recording = store.NewRecording(sim.Log, eventlog.Position{})
		s.Sink = func(e eventlog.Event) error { return r.recording.Add(ctx, e) }
	}
	onCluster := len(sim.Cluster) > 0
	s.load(sim.Config, take(&sim.Cluster))
	s.Templates = sim.Templates
	r.Model = NewModel(s)
	if onCluster {
		r.indexed()
	}
	r.manifests = r.Apply(take(&sim.Manifests))
	r.AddMissingOrdinals()
	s.sync()
	if sim.ReplaceVictims {
		r.ReplaceVictims = ReplaceAll
	}
	r.play(ctx)
	if s.err == nil && r.recording != nil {
		s.err = r.recording.Flush(ctx)
	}
	s.Sink = nil
	if s.err == nil {
		r.summarize(ctx, onCluster)
	}
	if s.err != nil {
		return nil, s.err
	}
	return r.result, nil
}

func take(objects *[]eventlog.Object) []eventlog.Object {
	taken := *objects
	*objects = nil
	return taken
}

// running is the state of one call of Run.
type running struct {
	*Model
	manifests *Applied
	recording *store.Recording
	result    *Result
	effective []*eventlog.Decision // the decisions that bind or evict
}

func (r *running) play(ctx context.Context) {
	r.Decided = func(d *eventlog.Decision) {
		r.Now = r.Now.Add(VirtualStep)
		r.result.Decisions++
		if d.Action == eventlog.ActionBind || len(d.Victims) > 0 {
			r.effective = append(r.effective, d)
		}
		if r.recording != nil {
			r.checkpoint(ctx, r.recording)
		}
	}
	r.core.Advance(r.Now) // This fills the queue, which is no part of the time that is measured.
	terminating := r.terminatingVictims()
	start := time.Now()
	r.beforePreemption = func() {
		r.beforePreemption = nil
		began := time.Now()
		r.result.BoundWithoutPreemption = r.countWithoutPreemption(ctx)
		start = start.Add(time.Since(began))
	}
	r.manifests.Rest(ctx)
	if len(terminating) > 0 {
		r.Now = r.Now.Add(r.core.Config().MaxBackoff) // The pods that the deletions wake must not be backing off.
		for _, victim := range terminating {
			r.Remove(victim)
		}
		r.manifests.Rest(ctx)
	}
	r.result.DecideSeconds = time.Since(start).Seconds()
}

// terminatingVictims returns the pods that an earlier preemption left terminating. No kubelet is there to end them.
func (s *Scratch) terminatingVictims() (victims []eventlog.Ref) {
	for pod := range s.state.Pods() {
		if pod.Preempted() {
			victims = append(victims, pod.Ref)
		}
	}
	slices.SortFunc(victims, func(a, b eventlog.Ref) int { return a.Compare(b.Key) })
	return victims
}

func (s *Scratch) checkpoint(ctx context.Context, recording *store.Recording) {
	checkpoint, err := recording.Checkpoint(ctx, s.state)
	s.Fail(err)
	if checkpoint != nil {
		s.Emit(checkpoint)
	}
}

// countWithoutPreemption is called before the first preemption. It adds to the pods bound so far those that a trial can place.
func (r *running) countWithoutPreemption(ctx context.Context) (bound int) {
	placed := sets.New[eventlog.Key]()
	for _, d := range r.effective {
		placed.Insert(d.Pod.Key)
	}
	index := r.index
	r.BeginTrial()
	r.NoPreemption = true
	r.beforeTry = func(key eventlog.Key) { placed.Insert(key) }
	for pod := range r.state.Pods() {
		if pod.Pending() {
			r.Try(pod.Key)
		}
	}
	r.Rest(ctx)
	for key := range placed {
		if pod := r.state.Pod(key); pod != nil && !pod.Pending() {
			bound++
		}
	}
	r.NoPreemption = false
	r.beforeTry = nil
	r.Rollback()
	r.index = index // If only the trial needed one, it must not slow the rest down.
	return bound
}

func (r *running) summarize(ctx context.Context, onCluster bool) {
	result := r.result
	for _, d := range r.effective {
		if d.Action == eventlog.ActionBind && r.state.PodOf(d.Pod) != nil {
			result.Placements[d.Pod.String()] = d.Node
		}
		for _, victim := range d.Victims {
			result.Preempted[victim.String()] = d.Pod.String()
		}
	}
	for _, key := range r.state.Keys(eventlog.KindPod) {
		if pod := r.state.Pod(key); pod.Pending() && !pod.Terminating() {
			result.Pending[key.String()] = r.whyPending(ctx, pod)
		}
	}
	result.Bound = len(result.Placements)
	result.Unschedulable = len(result.Pending)
	if len(result.Preempted) == 0 {
		result.BoundWithoutPreemption = result.Bound
	} else if r.ReplaceVictims == nil {
		r.assumed.Insert(assumeVictimsStayAway)
	}
	if len(r.core.Config().Extenders) > 0 {
		r.assumed.Insert(assumeNoExtenders)
	}
	if onCluster {
		result.Workloads = r.manifests.Progress(ctx)
	}
	result.Assumptions = r.Assumptions()
}
