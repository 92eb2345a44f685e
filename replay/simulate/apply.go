package simulate

import (
	"context"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// Applied is the workloads of some manifests that were applied. It belongs to the trial in which that was done, if any.
type Applied struct {
	model   *Model
	updates []*update
}

// update is one workload of the manifests.
type update struct {
	Workload
	object eventlog.Object
	live   eventlog.Object // the object that it replaced, if that was recorded
	wanted int

	// These are set only until the update of a live workload has begun.
	pods       []*corev1.Pod
	replicaSet *appsv1.ReplicaSet

	hadPods bool
	rolls   bool
	current string // the ReplicaSet that a Deployment rolls towards
	swaps   *swaps // the rollout of a StatefulSet or a DaemonSet
}

// workloadNamed returns the workload that an object is, if it is one.
func workloadNamed(object eventlog.Object) (Workload, bool) {
	kind, _ := eventlog.KindOf(object)
	w := Workload{Kind: kind.String(), Key: eventlog.KeyOf(object)}
	switch w.Kind {
	case kindDeployment, kindStatefulSet, kindDaemonSet, kindJob, kindReplicationController:
		return w, true
	case kindReplicaSet:
		owner := metav1.GetControllerOfNoCopy(object)
		return w, owner == nil || owner.Kind != kindDeployment
	}
	return w, false
}

// isMade reports whether the manifest package made a pod from a template. The others are written out in the input.
func isMade(pod *corev1.Pod) bool { return pod.GenerateName != "" && pod.CreationTimestamp.IsZero() }

// Apply does what kubectl apply does, with objects from [manifest.Set.Admit]. A new workload gets its pods. A live
// one is scaled, or begins its rollout. A new node gets its DaemonSet pods. Call [Applied.Rest] to play what follows.
func (m *Model) Apply(objects []eventlog.Object) *Applied {
	a := &application{Model: m, byWorkload: map[Workload]*update{}, onLiveCluster: m.state.Len(eventlog.KindPod) > 0, newNodes: sets.New[string]()}
	a.survey(objects)
	// The state keeps its own copy of each object. Forgetting the original at once lets the collector free it, unless
	// the caller still needs it, so a large cluster is never in memory twice.
	objects = slices.Clone(objects)
	for i := range objects {
		a.put(objects[i])
		objects[i] = nil
	}
	for _, u := range a.updates {
		if u.hadPods && m.err == nil {
			m.updateLive(u)
		}
	}
	if a.onLiveCluster && m.err == nil {
		m.indexed()
		m.AddDaemonPods(a.nodes...)
		m.recountBudgets(a.budgets, a.workloads())
	}
	if m.state.Len(eventlog.KindPodDisruptionBudget) > 0 || a.holdsPods {
		m.indexed()
	}
	return &Applied{model: m, updates: a.updates}
}

// application is the state of one call of Apply.
type application struct {
	*Model
	onLiveCluster bool
	updates       []*update
	byWorkload    map[Workload]*update
	nodes         []*corev1.Node
	newNodes      sets.Set[string]
	budgets       []eventlog.Key
	holdsPods     bool
}

// survey finds the workloads that bring their pods along, and the new nodes, before anything changes.
func (a *application) survey(objects []eventlog.Object) {
	listed := sets.New[Workload]() // These come with pods that exist, as in a dump, and so are taken as they are.
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok && !isMade(pod) && controllerName(pod) != "" {
			listed.Insert(a.WorkloadOf(pod))
		}
	}
	for _, object := range objects {
		if node, ok := object.(*corev1.Node); ok && a.onLiveCluster && a.state.Node(node.Name) == nil {
			a.nodes = append(a.nodes, node)
			a.newNodes.Insert(node.Name)
		}
		w, isWorkload := workloadNamed(object)
		if !isWorkload || listed.Has(w) {
			continue
		}
		kind, _ := eventlog.KindOf(object)
		u := &update{Workload: w, object: object, live: a.find(kind, w.Key)}
		u.hadPods = a.onLiveCluster && len(a.indexed().family(w).pods) > 0
		a.updates = append(a.updates, u)
		a.byWorkload[w] = u
	}
}

func (a *application) workloads() (all []Workload) {
	for _, u := range a.updates {
		all = append(all, u.Workload)
	}
	return all
}

func (a *application) put(object eventlog.Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		a.putPod(o)
		return
	case *policyv1.PodDisruptionBudget:
		a.budgets = append(a.budgets, eventlog.KeyOf(o))
	case *corev1.PersistentVolume:
		if o.CreationTimestamp.IsZero() && metav1.HasAnnotation(o.ObjectMeta, volume.AnnDynamicallyProvisioned) {
			a.assumed.Insert(assumeProvisioned)
		}
	case *appsv1.ReplicaSet:
		owner := metav1.GetControllerOfNoCopy(o)
		if owner != nil {
			u := a.byWorkload[Workload{Kind: owner.Kind, Key: eventlog.Key{Namespace: o.Namespace, Name: owner.Name}}]
			if u != nil && u.hadPods {
				u.replicaSet = o
				return
			}
		}
	}
	a.Put(a.mergedWithLive(object))
}

// mergedWithLive keeps what applying a manifest leaves alone: a live object's UID, and the binding of a claim or a volume.
func (a *application) mergedWithLive(object eventlog.Object) eventlog.Object {
	kind, _ := eventlog.KindOf(object)
	live := a.state.Get(kind, eventlog.KeyOf(object))
	if live == nil {
		return object
	}
	switch kind {
	case eventlog.KindPersistentVolumeClaim, eventlog.KindPersistentVolume, eventlog.KindResourceClaim:
		return live.Value()
	default:
		merged, _ := object.DeepCopyObject().(eventlog.Object)
		merged.SetUID(live.UID)
		return merged
	}
}

func (a *application) putPod(pod *corev1.Pod) {
	var u *update
	if isMade(pod) {
		w := a.WorkloadOf(pod)
		u = a.byWorkload[w]
		node := manifest.DaemonNode(pod)
		if w.Kind == kindDaemonSet && a.newNodes.Has(node) {
			pod = nominated(pod, node)
		}
	}
	if u != nil {
		u.wanted++
		if u.hadPods {
			u.pods = append(u.pods, pod)
			return
		}
		set, isStateful := u.object.(*appsv1.StatefulSet)
		if isStateful && isOrdered(set) && u.wanted > 1 && pod.Spec.NodeName == "" {
			pod = withHold(pod, true)
			a.holdsPods = true
		}
	}
	a.Put(a.schedulable(pod))
}

// updateLive starts what the controller of a live workload does about its new spec.
func (m *Model) updateLive(u *update) {
	live := m.activePods(u.Workload)
	u.rolls = m.startsRollout(u, live)
	changesTemplate := u.rolls
	switch object := u.object.(type) {
	case *appsv1.Deployment:
		m.updateDeployment(u, object)
	case *appsv1.StatefulSet:
		m.updateStatefulSet(u, object)
	case *appsv1.DaemonSet:
		m.updateDaemonSet(u, object)
	default:
		for _, pod := range u.pods[min(len(live), len(u.pods)):] {
			m.Put(m.schedulable(pod))
		}
		if u.Kind != kindJob {
			m.scaleDown(live, max(len(live)-len(u.pods), 0))
		}
	}
	if u.rolls {
		m.assumed.Insert(assumeRollout)
	} else if changesTemplate {
		m.assumed.Insert(assumeNoRollout)
	}
	u.pods = nil
}

// updateDeployment scales first, as the controller does, and then leaves the new pods held for rollOut.
func (m *Model) updateDeployment(u *update, deployment *appsv1.Deployment) {
	m.applied.Insert(u.Workload)
	u.rolls = u.rolls && !deployment.Spec.Paused
	f := m.index.family(u.Workload)
	replicaSets := slices.Sorted(maps.Keys(f.active))
	live := m.activePods(u.Workload)
	if len(replicaSets) == 1 && len(f.held) == 0 || u.wanted == 0 {
		m.scaleUp(u.Workload, m.currentReplicaSet(u.Workload), u.wanted-len(live))
		m.scaleDown(live, max(len(live)-u.wanted, 0))
	}
	revision := 0
	for _, name := range replicaSets {
		m.putReplicas(u.Workload, name)
		revision = max(revision, m.revisionOf(u.Namespace, name))
	}
	m.index.deployments.Insert(u.Workload)
	if u.replicaSet == nil || !u.rolls && len(live) > 0 {
		// The manifest may be one whose rollout has begun already.
		u.current = m.currentReplicaSet(u.Workload)
		u.rolls = u.current != "" && len(f.active) > 1 && !deployment.Spec.Paused
		return
	}
	u.current = u.replicaSet.Name
	for _, key := range slices.Clone(f.held) {
		m.discard(m.state.Pod(key))
	}
	set := u.replicaSet.DeepCopy()
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, trim.RevisionAnnotation, strconv.Itoa(revision+1))
	m.Put(set)
	for _, pod := range u.pods[min(f.active[set.Name], len(u.pods)):] {
		m.Put(m.schedulable(withHold(pod, true)))
	}
}

// Rest is [Model.Rest], with the rollouts of the StatefulSets and DaemonSets. It can be called again after a change.
func (a *Applied) Rest(ctx context.Context) {
	a.model.retryAll()
	a.model.run(ctx, func() bool {
		before := a.model.state.Seq()
		for _, u := range a.updates {
			if u.swaps != nil {
				a.model.stepSwaps(u.swaps)
			}
		}
		return a.model.state.Seq() != before
	})
}

// Rolling returns the workloads whose live pods are to be replaced.
func (a *Applied) Rolling() (rolling []Workload) {
	for _, u := range a.updates {
		if u.rolls {
			rolling = append(rolling, u.Workload)
		}
	}
	return rolling
}

// Fork returns a copy for an inner trial, in which the rollouts can go on while the original stays as it is.
func (a *Applied) Fork() *Applied {
	fork := &Applied{model: a.model, updates: slices.Clone(a.updates)}
	for i, u := range a.updates {
		if u.swaps != nil {
			fork.updates[i] = new(*u)
			fork.updates[i].swaps = new(*u.swaps) // A step never writes into the lists that it was given.
		}
	}
	return fork
}
