package manifest

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/eventlog"
)

// Admit fills in what an API server would, refuses what it would refuse, and
// adds the pods and claims that controllers would make. Objects that came from
// a server stay as they are. Call it once, on the result of Parse.
//
// cluster holds objects that exist already, such as classes, namespaces and
// claims. They are only read, and one of the same name in the set wins.
// A workload makes only the pods that it lacks there.
func (s *Set) Admit(cluster []eventlog.Object) error { return s.admit(cluster, livePods(cluster)) }

// AdmitAfresh is Admit, except that a workload makes all its pods, whichever it has already.
func (s *Set) AdmitAfresh(cluster []eventlog.Object) error { return s.admit(cluster, nil) }

func (s *Set) admit(cluster []eventlog.Object, live map[identity][]*corev1.Pod) error {
	a := &admission{own: make(map[identity]*entry, len(s.entries)), cluster: map[identity]eventlog.Object{}, live: live}
	for _, object := range cluster {
		if kind, ok := eventlog.KindOf(object); ok {
			a.cluster[(&entry{object: object, kind: kind.String()}).id()] = object
		}
	}
	entries, err := a.identifyAll(s.entries)
	if err != nil {
		return err
	}
	a.findDefaults(entries)
	for _, e := range entries {
		if err := a.admit(e); err != nil {
			return err
		}
	}
	a.bindClaims()
	a.settleBudgets()
	if err := a.implyNamespaces(); err != nil {
		return err
	}
	s.entries = a.admitted
	a.tally.report(s)
	s.publish()
	return nil
}

type admission struct {
	own      map[identity]*entry
	cluster  map[identity]eventlog.Object
	admitted []*entry
	tally    tally

	owners       map[identity]bool          // the workloads whose pods are in the set
	live         map[identity][]*corev1.Pod // each workload's pods in the cluster
	madePods     int
	limitRanges  []*corev1.LimitRange
	priority     *schedulingv1.PriorityClass // the global default, or nil
	storageClass *storagev1.StorageClass     // the default, or nil
}

// find looks in the set, then in the cluster. It returns nil if neither has the object.
func find[T eventlog.Object](a *admission, namespace, name string) T {
	var object T
	kind, _ := eventlog.KindOf(object)
	id := identity{kind.String(), eventlog.Key{Namespace: namespace, Name: name}}
	if e, ok := a.own[id]; ok {
		object, _ = e.object.(T)
	} else {
		object, _ = a.cluster[id].(T)
	}
	return object
}

// visible returns the objects of one type in the set and the cluster, by key.
func visible[T eventlog.Object](a *admission) []T {
	var objects []T
	for _, e := range a.own {
		if object, ok := e.object.(T); ok {
			objects = append(objects, object)
		}
	}
	for id, other := range a.cluster {
		if object, ok := other.(T); ok && a.own[id] == nil {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(x, y T) int {
		return cmp.Or(cmp.Compare(x.GetNamespace(), y.GetNamespace()), cmp.Compare(x.GetName(), y.GetName()))
	})
	return objects
}

// findDefaults breaks ties as a server does: the lowest default priority, the newest default StorageClass.
func (a *admission) findDefaults(entries []*entry) {
	a.owners = ownersIn(entries)
	a.limitRanges = visible[*corev1.LimitRange](a)
	for _, class := range visible[*schedulingv1.PriorityClass](a) {
		if class.GlobalDefault && (a.priority == nil || class.Value < a.priority.Value) {
			a.priority = class
		}
	}
	for _, class := range visible[*storagev1.StorageClass](a) {
		if isDefaultClass(class) && (a.storageClass == nil || class.CreationTimestamp.After(a.storageClass.CreationTimestamp.Time)) {
			a.storageClass = class
		}
	}
}

// admit completes one entry and adds it, after the claims that it needs and before the pods that it makes.
func (a *admission) admit(e *entry) error {
	if !e.served {
		if err := refusal(e, a.complete(e)); err != nil {
			return err
		}
		if pod, ok := e.object.(*corev1.Pod); ok {
			if err := a.makeClaims(e, pod); err != nil {
				return err
			}
		}
	}
	a.admitted = append(a.admitted, e)
	return a.expand(e)
}

// make admits an object that a controller would create for maker.
func (a *admission) make(maker *entry, kind string, object eventlog.Object) error {
	e := &entry{object: object, kind: kind, maker: maker}
	if maker != nil {
		e.place = maker.place
	}
	if fresh, err := a.identify(e); err != nil || !fresh {
		return err
	}
	return a.admit(e)
}

func (a *admission) implyNamespaces() error {
	for _, e := range slices.Clone(a.admitted) {
		if name := e.object.GetNamespace(); name != "" && find[*corev1.Namespace](a, "", name) == nil {
			if err := a.make(e, kindNamespace, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
				return err
			}
		}
	}
	return nil
}

func refusal(e *entry, problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	// Some come from walking a map.
	slices.SortStableFunc(problems, func(x, y *field.Error) int { return cmp.Compare(x.Error(), y.Error()) })
	err := errors.Wrapf(problems.ToAggregate(), "%s", e)
	if problems[0].Type == field.ErrorTypeNotFound {
		return errors.WithHint(err, "Add the class to the manifests.")
	}
	return err
}
