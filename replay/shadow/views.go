package shadow

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

const (
	// A binding may overtake up to mostOvertaken others, by up to longestOvertaking.
	mostOvertaken     = 512
	longestOvertaking = 10 * time.Second
	// watchLag is how far the other scheduler's watches may be behind or ahead of the shadow's.
	watchLag = time.Second
	// longestDelay is how long before it was seen an answer may have been decided. A rate limit can hold bindings up for long.
	longestDelay = 2 * time.Minute
)

// subject is a pod whose answer is being judged.
type subject struct {
	*judge
	store.Moment
	object *projector.Object
	pod    *corev1.Pod
	delay  time.Duration // how long ago the answer may have been decided
	base   view          // what all of its views have
	doubts *doubts       // nil until they are needed
}

// doubts are the changes of which the log does not show whether they came before or after the other scheduler's
// decision. Each list begins with the nearest.
type doubts struct {
	earlierBindings, laterBindings []*change
	earlierOthers, laterOthers     []*change
}

func (j *judge) subjectOf(pod *projector.Object, at store.Moment, delay time.Duration) *subject {
	return &subject{judge: j, Moment: at, object: pod, pod: podIn(pod), delay: delay, base: view{}}
}

func (s *subject) disagreement(kind Kind, node string) *Disagreement {
	return &Disagreement{Sequence: s.Seq, Time: s.Time, Kind: kind, Pod: s.object.Ref, Node: node}
}

func (s *subject) owns(c *change) bool {
	return c.id == objectID{kind: eventlog.KindPod, key: s.object.Key}
}

func (s *subject) inDoubt() *doubts {
	if s.doubts == nil {
		s.doubts = &doubts{}
		s.lookBack()
		s.lookAhead()
	}
	return s.doubts
}

func (s *subject) lookBack() {
	d := s.doubts
	arrived := s.Time
	for _, c := range slices.Backward(s.earlier()) {
		waiting := c.seq >= s.object.Since
		if waiting {
			arrived = c.time
		}
		if s.Time.Sub(c.time) > s.delay || arrived.Sub(c.time) > watchLag {
			return
		}
		switch {
		case s.owns(c):
		case c.disturbs:
			d.earlierOthers = append(d.earlierOthers, c)
		case c.binds && waiting && len(d.earlierBindings) < mostOvertaken && s.Time.Sub(c.time) <= longestOvertaking:
			d.earlierBindings = append(d.earlierBindings, c)
		}
	}
}

func (s *subject) lookAhead() {
	d := s.doubts
	for _, c := range s.later() {
		after := c.time.Sub(s.Time)
		switch {
		case s.owns(c):
		case c.binds && c.before.Since < s.Seq:
			near := len(d.laterBindings) < mostOvertaken && after <= longestOvertaking
			if near || hasClaims(podIn(c.before)) {
				d.laterBindings = append(d.laterBindings, c)
			}
		// All pods come through one watch, so the shadow has seen whatever the other scheduler had seen of them.
		case c.disturbs && c.id.kind != eventlog.KindPod && after <= watchLag:
			d.laterOthers = append(d.laterOthers, c)
		}
	}
}

// queueOrder reports whether kube-scheduler takes one pod before another.
type queueOrder func(a, b *projector.Object) bool

// byArrival is the order of the pods that came while it was running.
func byArrival(a, b *projector.Object) bool {
	return cmp.Or(cmp.Compare(priorityOf(b), priorityOf(a)), cmp.Compare(a.Since, b.Since)) < 0
}

// byName is the order of the pods that it listed at its start.
func byName(a, b *projector.Object) bool {
	return cmp.Or(cmp.Compare(priorityOf(b), priorityOf(a)), cmp.Compare(a.Namespace+"/", b.Namespace+"/"), cmp.Compare(a.Name, b.Name)) < 0
}

// withBindings returns the view that has, of the bindings in doubt, just those that are accepted.
func (s *subject) withBindings(accept func(*change) bool) view {
	v := view{}
	d := s.inDoubt()
	for _, c := range d.earlierBindings {
		if !accept(c) {
			v[c.id] = c.before
		}
	}
	for _, c := range d.laterBindings {
		if accept(c) {
			v[c.id] = c.after
		}
	}
	maps.Copy(v, s.base)
	return v
}

// inQueueOrders returns, for each order that the queue may have had, the view with the bindings of the pods that were
// ahead in it. It leaves out those that are the log's own, and begins with the one that is nearest to that.
func (s *subject) inQueueOrders() (views []view) {
	for _, ahead := range []queueOrder{byArrival, byName} {
		v := s.withBindings(func(c *change) bool { return ahead(c.before, s.object) })
		if !maps.Equal(v, s.base) && (views == nil || !maps.Equal(v, views[0])) {
			views = append(views, v)
		}
	}
	slices.SortStableFunc(views, func(a, b view) int { return cmp.Compare(len(a), len(b)) })
	return views
}

// lagging yields the views of watches that are ever further behind the shadow's, and then ever further ahead.
func (s *subject) lagging(from view) iter.Seq[view] {
	return func(yield func(view) bool) {
		d := s.inDoubt()
		for count := range growing(len(d.earlierOthers)) {
			if !yield(s.without(from, d.earlierOthers[:count])) {
				return
			}
		}
		for count := range growing(len(d.laterOthers)) {
			v := maps.Clone(from)
			for _, c := range d.laterOthers[:count] {
				v[c.id] = c.after
			}
			if !yield(v) {
				return
			}
		}
	}
}

// without returns a view in which earlier changes are undone. They begin with the latest.
func (s *subject) without(from view, changes []*change) view {
	v := maps.Clone(from)
	for _, c := range changes {
		v[c.id] = c.before
	}
	maps.Copy(v, s.base)
	return v
}

// growing yields each count up to eight, then ever fewer, and last the limit itself.
func growing(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for count := 1; count < limit; count += max(1, count/4) {
			if !yield(count) {
				return
			}
		}
		if limit > 0 {
			yield(limit)
		}
	}
}

// favouring yields the views that speak most for a node, for when the order of the queue is not known. Such a view has
// none of the bindings in doubt within one of the node's domains, and all of those outside it. Its opposite is for
// the rules that draw pods together.
func (s *subject) favouring(node string) iter.Seq[view] {
	return func(yield func(view) bool) {
		d := s.inDoubt()
		if len(d.earlierBindings)+len(d.laterBindings) == 0 {
			return
		}
		for _, key := range topologyKeys(s.pod) {
			domain := s.domainOf(node, key)
			for _, inside := range []bool{false, true} {
				v := s.withBindings(func(c *change) bool { return (s.domainOf(c.node(), key) == domain) == inside })
				if !yield(v) {
					return
				}
				if len(d.earlierOthers) == 0 {
					continue
				}
				if !yield(s.without(v, d.earlierOthers)) {
					return
				}
			}
		}
	}
}

// favouringAmongPeers is like favouring, but leaves all bindings as they are logged except those of the pod's own workload.
func (s *subject) favouringAmongPeers(node string) iter.Seq[view] {
	return func(yield func(view) bool) {
		owner := controllerOf(s.pod)
		isPeer := func(pod *corev1.Pod) bool {
			return pod.Namespace == s.pod.Namespace && (owner != "" && controllerOf(pod) == owner || maps.Equal(pod.Labels, s.pod.Labels))
		}
		for _, key := range topologyKeys(s.pod) {
			domain := s.domainOf(node, key)
			v := s.withBindings(func(c *change) bool {
				if !isPeer(podIn(c.before)) {
					return c.seq < s.Seq
				}
				return s.domainOf(c.node(), key) != domain
			})
			if len(v) == 0 {
				continue
			}
			if !yield(v) {
				return
			}
		}
	}
}

func controllerOf(pod *corev1.Pod) types.UID {
	return ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{}).UID
}

func (s *subject) domainOf(node, key string) string {
	object := s.world.state.Get(eventlog.KindNode, eventlog.Key{Name: node})
	if key == corev1.LabelHostname || object == nil {
		return node
	}
	return object.Value().GetLabels()[key]
}

// topologyKeys returns the labels by which a pod's own rules and the default spreading group the nodes.
func topologyKeys(pod *corev1.Pod) []string {
	keys := []string{corev1.LabelHostname, corev1.LabelTopologyZone}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		keys = append(keys, constraint.TopologyKey)
	}
	addTerms := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, term := range required {
			keys = append(keys, term.TopologyKey)
		}
		for _, term := range preferred {
			keys = append(keys, term.PodAffinityTerm.TopologyKey)
		}
	}
	affinity := cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	together := affinity.PodAffinity
	if together != nil {
		addTerms(together.RequiredDuringSchedulingIgnoredDuringExecution, together.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	apart := affinity.PodAntiAffinity
	if apart != nil {
		addTerms(apart.RequiredDuringSchedulingIgnoredDuringExecution, apart.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// views yields all that the other scheduler may have seen when it chose the node, with the likeliest first.
func (s *subject) views(node string) iter.Seq[view] {
	return func(yield func(view) bool) {
		orders := s.inQueueOrders()
		for _, v := range orders {
			if !yield(v) {
				return
			}
		}
		for _, order := range append([]view{s.base}, orders...) {
			for v := range s.lagging(order) {
				if !yield(v) {
					return
				}
			}
		}
		s.favouring(node)(yield)
	}
}

// disturbed returns the nodes on which a change is in doubt.
func (s *subject) disturbed() map[string]bool {
	d := s.inDoubt()
	nodes := map[string]bool{}
	for _, c := range slices.Concat(d.earlierBindings, d.laterBindings, d.earlierOthers, d.laterOthers) {
		nodes[c.node()] = true
	}
	return nodes
}
