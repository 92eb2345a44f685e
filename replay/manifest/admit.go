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
	"github.com/berth-scheduler/berth/eventlog/text"
)

// Admit fills in what an API server would, refuses what it would refuse, and
// adds the pods and claims that controllers would make. Objects that came from
// a server stay as they are. Call it once, on the result of Parse.
//
// cluster holds objects that exist already, such as classes, LimitRanges and
// claims. They are only read, and one of the same name in the set wins.
// A workload makes all its pods, whichever it has there: it is for the model of the controllers to roll them out.
func (s *Set) Admit(cluster []eventlog.Object) error { return text.WithSlipHint(s.admit(cluster)) }

func (s *Set) admit(cluster []eventlog.Object) error {
	a := newAdmission(cluster)
	a.live = livePods(cluster)
	entries, err := a.identifyAll(s.entries)
	if err != nil {
		return err
	}
	a.owners = ownersIn(entries)
	a.isDump = slices.ContainsFunc(entries, func(e *entry) bool { return e.kind == kindPod && e.fromServer })
	a.findDefaults()
	a.reportCustomWorkloads(s.customWorkloads)
	a.keepLiveReplicas(entries)
	otherAutoscalers := a.scaleWorkloads(s.autoscalers)
	for _, e := range entries {
		if err := a.admit(e); err != nil {
			return err
		}
	}
	if err := a.scaleRunningWorkloads(otherAutoscalers); err != nil {
		return err
	}
	if err := a.addDaemonPods(); err != nil {
		return err
	}
	a.bindClaims()
	a.computeBudgetStatuses()
	if err := a.addImpliedNamespaces(); err != nil {
		return err
	}
	s.entries = a.admitted
	s.Notes = append(s.Notes, a.notes.lines()...)
	s.MissingPods = a.missing
	s.collectObjects()
	return nil
}

// admission is the state of one call of Admit.
type admission struct {
	inSet    map[identity]*entry
	cluster  map[identity]eventlog.Object
	admitted []*entry
	notes    notes
	missing  []MissingPods

	isDump bool                       // the set holds pods that came from a server
	owners map[identity]bool          // the workloads whose pods are in the set
	live   map[identity][]*corev1.Pod // each workload's pods in the cluster

	madePods, madeBytes int // what the workloads have asked for so far

	limitRanges         map[string][]*corev1.LimitRange // by namespace
	defaultPriority     *schedulingv1.PriorityClass
	defaultStorageClass *storagev1.StorageClass
}

func newAdmission(cluster []eventlog.Object) *admission {
	a := &admission{
		inSet:       map[identity]*entry{},
		cluster:     map[identity]eventlog.Object{},
		limitRanges: map[string][]*corev1.LimitRange{},
	}
	for _, object := range cluster {
		if kind, ok := eventlog.KindOf(object); ok {
			a.cluster[identityOf(kind.String(), object.GetNamespace(), object.GetName())] = object
		} else if limits, ok := object.(*corev1.LimitRange); ok {
			a.cluster[identityOf(kindLimitRange, limits.Namespace, limits.Name)] = limits
		}
	}
	return a
}

// find looks in the set, then in the cluster. It returns nil if neither has the object.
func find[T eventlog.Object](a *admission, namespace, name string) T {
	var object T
	kind, _ := eventlog.KindOf(object)
	object, _ = a.findKind(kind, eventlog.Key{Namespace: namespace, Name: name}).(T)
	return object
}

// listAll returns the objects of one type in the set and the cluster, sorted by namespace and name.
func listAll[T eventlog.Object](a *admission) []T {
	var objects []T
	for _, e := range a.inSet {
		if object, ok := e.object.(T); ok {
			objects = append(objects, object)
		}
	}
	for id, other := range a.cluster {
		if object, ok := other.(T); ok && a.inSet[id] == nil {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(x, y T) int { return eventlog.KeyOf(x).Compare(eventlog.KeyOf(y)) })
	return objects
}

// findDefaults breaks ties as a server does. It takes the lowest default priority and the newest default StorageClass.
func (a *admission) findDefaults() {
	for _, limits := range listAll[*corev1.LimitRange](a) {
		a.limitRanges[limits.Namespace] = append(a.limitRanges[limits.Namespace], limits)
	}
	for _, class := range listAll[*schedulingv1.PriorityClass](a) {
		if class.GlobalDefault && (a.defaultPriority == nil || class.Value < a.defaultPriority.Value) {
			a.defaultPriority = class
		}
	}
	for _, class := range listAll[*storagev1.StorageClass](a) {
		isNewest := a.defaultStorageClass == nil || class.CreationTimestamp.After(a.defaultStorageClass.CreationTimestamp.Time)
		if isDefaultClass(class) && isNewest {
			a.defaultStorageClass = class
		}
	}
}

// admit completes one entry and adds it, after the claims that it needs and before the pods that it makes.
func (a *admission) admit(e *entry) error {
	if e.pastLimit != nil {
		return e.pastLimit
	}
	if !e.fromServer && !e.completed {
		problems := a.complete(e)
		if len(problems) > 0 {
			return refusal(e, problems)
		}
	}
	if pod, isPod := e.object.(*corev1.Pod); isPod && !e.fromServer {
		if err := a.makeClaims(e, pod); err != nil {
			return err
		}
	}
	a.admitted = append(a.admitted, e)
	return a.expand(e)
}

// create admits an object that a controller would create for the entry's maker.
func (a *admission) create(e *entry) error {
	e.place = e.maker.place
	isNew, err := a.identify(e)
	if err != nil || !isNew {
		return err
	}
	return a.admit(e)
}

func (a *admission) addImpliedNamespaces() error {
	for _, e := range slices.Clone(a.admitted) {
		name := e.object.GetNamespace()
		if name != "" && find[*corev1.Namespace](a, "", name) == nil {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
			if err := a.create(&entry{object: namespace, kind: kindNamespace, maker: e}); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxProblems is the most problems of one object that an error lists.
const maxProblems = 20

// refusal turns the problems of an entry into one error, which is nil if there are none.
func refusal(e *entry, problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	// Some problems come from walking a map, and the same input must give the same message.
	slices.SortStableFunc(problems, func(x, y *field.Error) int { return cmp.Compare(x.Error(), y.Error()) })
	err := errors.Wrapf(problems[:min(len(problems), maxProblems)].ToAggregate(), "%s", e)
	if len(problems) > maxProblems {
		err = errors.WithHintf(err, "There are %d more problems in this object.", len(problems)-maxProblems)
	}
	if problems[0].Type == field.ErrorTypeNotFound {
		return errors.WithHint(err, "Add the class to the manifests.")
	}
	return err
}
