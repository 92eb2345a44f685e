package simulate

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// Fit is whether all the pods that some manifests ask for get a node without preemption.
type Fit struct {
	// Placement is of the first pod that does not fit. If all do, it is of the first pod.
	*Placement
	Fits   bool `json:"fits"`
	Wanted int  `json:"wanted"`
	Placed int  `json:"placed"`
	// Incomplete says that the pods that were tried fit, but that others are missing. Fits is then false.
	Incomplete bool `json:"incomplete,omitempty"`
	// Unchanged says that the cluster has all the pods already.
	Unchanged bool `json:"unchanged,omitempty"`
	// Workloads and Placements are as they stand when no more pods fit without preemption.
	Workloads  []Progress        `json:"workloads"`
	Placements map[string]string `json:"placements"`
	// WithPreemption is set if several pods were asked for, and some would preempt.
	WithPreemption *PreemptingFit `json:"withPreemption,omitempty"`
	Assumptions    []string       `json:"assumptions"`
}

// AllowFor takes back a yes if the manifests make pods that could not be tried.
func (fit *Fit) AllowFor(missing []manifest.MissingPods) {
	if fit.Fits && slices.ContainsFunc(missing, func(m manifest.MissingPods) bool { return !m.Idle }) {
		fit.Fits = false
		fit.Incomplete = true
	}
}

// PreemptingFit is how far the pods come if they may preempt.
type PreemptingFit struct {
	Fits    bool     `json:"fits"`
	Placed  int      `json:"placed"`
	Victims []string `json:"victims"`
}

// Fit says where the pods would go if the objects were applied now, and changes nothing. The objects come from
// [manifest.Set.Admit]. A pod takes the place of any of the same name.
// The cluster's other pending pods are tried only if the objects free or add room, for which they would compete.
//
// If the result's Placement comes from an attempt, it is given to inspect while the pods are still in the state. inspect may be nil.
func (s *Scratch) Fit(ctx context.Context, objects []eventlog.Object, inspect func(*Placement) error) (*Fit, error) {
	if s.core.Config() == nil {
		return nil, errors.New("the log has no configuration at that moment")
	}
	if !s.state.Synced() {
		s.sync()
	}
	f := &fitting{Model: NewModel(s)}
	f.BeginTrial()
	defer f.Rollback()
	f.NoPreemption = true
	f.placeMadePods(ctx)
	f.apply(ctx, objects)
	result := f.result(ctx)
	if s.err == nil && result.Wanted == 0 {
		return nil, errors.WithHint(errors.New("there is no pod to try"), "give a Pod, or a workload that asks for at least one")
	}
	if s.err == nil && inspect != nil && result.Profile != "" {
		s.Fail(inspect(result.Placement))
	}
	isRollout := slices.ContainsFunc(result.Workloads, func(p Progress) bool { return p.Rollout })
	if s.err == nil && !result.Fits && (result.Wanted > 1 || isRollout) {
		result.WithPreemption = f.preempt(ctx, result.Workloads)
	}
	if s.err != nil {
		return nil, s.err
	}
	result.Assumptions = f.Assumptions()
	return result, nil
}

// fitting is the state of one call of Fit.
type fitting struct {
	*Model
	manifests *Applied
	single    []eventlog.Key         // the pods that belong to no workload of the manifests
	others    sets.Set[eventlog.Key] // the cluster's own pending pods
	first     *Placement
	notes     []string
}

// apply plays the objects until no more pods fit.
func (f *fitting) apply(ctx context.Context, objects []eventlog.Object) {
	objects = f.asNewPods(objects)
	f.others = sets.New[eventlog.Key]()
	for pod := range f.state.Pods() {
		if pod.Pending() && !pod.Terminating() && f.core.Gate(pod.Key) == "" {
			f.others.Insert(pod.Key)
		}
	}
	roomBefore := f.index.roomFreed
	f.manifests = f.Apply(objects)
	freesRoom := f.index.roomFreed != roomBefore
	f.forFit = true
	for _, progress := range f.progress() {
		freesRoom = freesRoom || progress.Rollout
		for _, pod := range progress.pods {
			f.others.Delete(pod.Key)
			f.Try(pod.Key)
		}
	}
	if freesRoom {
		for key := range f.others {
			f.Try(key)
		}
	} else if len(f.others) > 0 {
		f.assumed.Insert(assumeOthersWait)
	}
	f.beforeTry = func(key eventlog.Key) {
		if f.first == nil && !f.others.Has(key) {
			f.first = f.placement(ctx, key)
		}
	}
	f.manifests.Rest(ctx)
	f.beforeTry = nil
	for key := range f.others { // What they might preempt is no part of the answer.
		delete(f.waiting, key)
	}
}

// asNewPods returns the objects with each pod as a client would create it, and deletes the pods that these replace.
func (f *fitting) asNewPods(objects []eventlog.Object) []eventlog.Object {
	stated := sets.New[Workload]()
	for _, object := range objects {
		if w, ok := workloadNamed(object); ok {
			stated.Insert(w)
		}
	}
	objects = slices.Clone(objects)
	for i, object := range objects {
		given, isPod := object.(*corev1.Pod)
		if !isPod {
			continue
		}
		pod := *given
		if pod.Spec.NodeName != "" {
			f.note("spec.nodeName was left out: a pod that has one is never scheduled")
		}
		pod.Spec.NodeName = ""
		pod.DeletionTimestamp = nil
		pod.Status = corev1.PodStatus{ResourceClaimStatuses: pod.Status.ResourceClaimStatuses, NominatedNodeName: pod.Status.NominatedNodeName}
		objects[i] = &pod
		if isMade(&pod) && stated.Has(f.WorkloadOf(&pod)) {
			continue
		}
		key := eventlog.KeyOf(&pod)
		f.single = append(f.single, key)
		if existing := f.state.Pod(key); existing != nil {
			f.removeExtendedClaim(existing)
			f.Delete(eventlog.KindPod, key)
			f.note("the pod takes the place of the " + key.String() + " that exists")
		}
	}
	return objects
}

func (f *fitting) note(text string) {
	const most = 10
	if len(f.notes) < most && !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

// progress adds an entry for each single pod to those of the workloads.
func (f *fitting) progress() []Progress {
	all := f.manifests.progress()
	for _, key := range f.single {
		w := Workload{Kind: kindPod, Key: key}
		all = append(all, f.withCounts(Progress{Workload: w, Wanted: 1, pods: f.PodsOf(w)}))
	}
	return all
}

func (f *fitting) result(ctx context.Context) *Fit {
	result := &Fit{Fits: true, Workloads: f.withReasons(ctx, f.progress()), Placements: map[string]string{}}
	var firstPending, firstOfAll *projector.Pod
	for _, progress := range result.Workloads {
		result.Wanted += progress.Wanted
		result.Placed += min(progress.Placed, progress.Wanted)
		result.Fits = result.Fits && progress.Done()
		if !progress.Done() {
			firstPending = cmp.Or(firstPending, progress.firstPending())
		}
		for _, pod := range progress.pods {
			if !pod.Pending() {
				result.Placements[pod.String()] = pod.Node()
				firstOfAll = cmp.Or(firstOfAll, pod)
			}
		}
	}
	result.Unchanged = result.Fits && f.first == nil
	switch {
	case firstPending != nil && (f.first == nil || result.Wanted > 1 || f.first.Pod != firstPending.String()):
		result.Placement = f.placement(ctx, firstPending.Key)
	case firstPending != nil, result.Fits && f.first != nil && f.first.Node != "":
		result.Placement = f.first
	case result.Fits && firstOfAll != nil:
		result.Placement = NewPlacement(&eventlog.Decision{Pod: firstOfAll.Ref, Action: eventlog.ActionBind, Node: firstOfAll.Node()}, nil)
	default:
		result.Placement = NewPlacement(&eventlog.Decision{Action: eventlog.ActionReject, Message: heldReason}, nil)
	}
	if result.Placement != nil {
		result.Notes = slices.Concat(f.notes, f.Caveats(), result.Notes)
	}
	return result
}

// placement tries a pending pod on every node. It returns nil if the Scratch has failed.
func (f *fitting) placement(ctx context.Context, key eventlog.Key) *Placement {
	report, err := f.Explain(ctx, key)
	if err != nil {
		f.Fail(err)
		return nil
	}
	p := NewPlacement(report.Decision, report.Nodes)
	p.Profile = report.Profile
	p.Gate = report.Gate
	p.Group = GroupPlacementOf(report)
	name := f.state.Pod(key).Value.Spec.SchedulerName
	if name != report.Profile && name != corev1.DefaultSchedulerName {
		p.Notes = append(p.Notes, "no profile is named "+name+", so the first one, "+report.Profile+", was used")
	}
	return p
}

// preempt goes on with preemption. It returns nil if no pod would preempt. A rollout that then finishes is not stuck.
func (f *fitting) preempt(ctx context.Context, workloads []Progress) *PreemptingFit {
	result := &PreemptingFit{Fits: true}
	f.NoPreemption = false
	f.ReplaceVictims = func(victim eventlog.Ref) bool {
		result.Victims = append(result.Victims, victim.String())
		return false
	}
	f.manifests.Rest(ctx)
	if len(result.Victims) == 0 {
		return nil
	}
	for i, progress := range f.progress() {
		workloads[i].Stuck = progress.Stuck
		result.Placed += min(progress.Placed, progress.Wanted)
		result.Fits = result.Fits && progress.Done()
	}
	return result
}

// Caveats names what a live scheduler would have heeded, and a Scratch does not.
func (s *Scratch) Caveats() []string {
	if settings := s.core.Config(); settings != nil && len(settings.Extenders) > 0 {
		return []string{"the configuration's extenders were not called"}
	}
	return nil
}
