package census

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

// controllerKinds are the controllers that a log records.
var controllerKinds = map[string]eventlog.Kind{
	"Deployment": eventlog.KindDeployment, "ReplicaSet": eventlog.KindReplicaSet, "StatefulSet": eventlog.KindStatefulSet,
	"DaemonSet": eventlog.KindDaemonSet, "Job": eventlog.KindJob, "ReplicationController": eventlog.KindReplicationController,
}

// controller returns the recorded object of an owner, or nil.
func controller(state *projector.State, namespace string, owner store.Owner) eventlog.Object {
	kind, recorded := controllerKinds[owner.Kind]
	if !recorded {
		return nil
	}
	object := state.Get(kind, eventlog.Key{Namespace: namespace, Name: owner.Name})
	if object == nil {
		return nil
	}
	return object.Value()
}

// Owners finds the workloads of pods. It remembers what it has found, since a ReplicaSet is decoded each time it is read.
type Owners struct {
	state *projector.State
	tops  map[namespacedOwner]store.Owner
}

type namespacedOwner struct {
	namespace string
	owner     store.Owner
}

// NewOwners returns the Owners of a state.
func NewOwners(state *projector.State) *Owners {
	return &Owners{state: state, tops: map[namespacedOwner]store.Owner{}}
}

// Top returns the controller of a pod's controller, such as a Deployment, or else the pod's own.
func (o *Owners) Top(pod *corev1.Pod) store.Owner { return o.TopOf(pod.Namespace, store.OwnerOf(pod)) }

// TopOf returns a controller's controller, or else itself. If it is not recorded, its name has to tell.
func (o *Owners) TopOf(namespace string, owner store.Owner) store.Owner {
	direct := namespacedOwner{namespace: namespace, owner: owner}
	if top, known := o.tops[direct]; known {
		return top
	}
	top := owner.Parent()
	if object := controller(o.state, namespace, owner); object != nil {
		top = store.OwnerOf(object)
	}
	if top.Name == "" {
		top = owner
	}
	o.tops[direct] = top
	return top
}

// Owns reports whether a controller of the pod's namespace has the pod, itself or through another.
func (o *Owners) Owns(owner store.Owner, pod *corev1.Pod) bool {
	return store.OwnerOf(pod) == owner || o.Top(pod) == owner
}

// WorkloadName names a controller.
type WorkloadName struct {
	Kind string `json:"kind"`
	eventlog.Key
}

// WorkloadOf names a pod's Top. It is zero for a pod without a controller, and for a static pod.
func (o *Owners) WorkloadOf(pod *corev1.Pod) WorkloadName {
	return NameOf(pod.Namespace, o.Top(pod))
}

// NameOf names an owner as a workload. No owner, and a static pod's node, give the zero value.
func NameOf(namespace string, owner store.Owner) WorkloadName {
	if owner.Name == "" || owner.Kind == "Node" {
		return WorkloadName{}
	}
	return WorkloadName{Kind: owner.Kind, Key: eventlog.Key{Namespace: namespace, Name: owner.Name}}
}

// NamespacesOf returns the namespaces in which a controller is recorded, sorted.
func NamespacesOf(state *projector.State, owner store.Owner) (namespaces []string) {
	kind, recorded := controllerKinds[owner.Kind]
	if !recorded {
		return nil
	}
	for _, key := range state.Keys(kind) {
		if key.Name == owner.Name {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	return namespaces
}
