package faultsim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
)

var groupKinds = []eventlog.Kind{eventlog.KindPodGroup, eventlog.KindCoschedulingPodGroup, eventlog.KindVolcanoPodGroup}

// gang is a group in the model. Its members are named after it, as "NAME.0", so one that is made again joins it again.
type gang struct {
	name     string
	kind     eventlog.Kind
	minimum  int
	priority int32

	prepared   map[types.UID]bool        // the members that have ever had their volume and their device
	unprepared map[types.UID]*corev1.Pod // the others, living or deleted
	meddled    bool                      // somebody else has bound a member
}

func (w *world) kinds() []eventlog.Kind {
	if w.withGangs {
		return slices.Concat(kinds, groupKinds)
	}
	return kinds
}

func (w *world) newGang(name string, minimum int, priority int32) *gang {
	g := &gang{name: name, kind: groupKinds[w.IntN(len(groupKinds))], minimum: minimum, priority: priority}
	g.prepared = map[types.UID]bool{}
	g.unprepared = map[types.UID]*corev1.Pod{}
	w.gangs = append(w.gangs, g)
	return g
}

// planGangs has the groups and their members come in any order.
func (w *world) planGangs(moment func() time.Duration) {
	for i := range 2 + w.IntN(2) {
		name := fmt.Sprint("g", i)
		if w.webhook.manner != "" && i == 0 {
			name = guarded + "-" + name
		}
		size := 2 + w.IntN(3)
		g := w.newGang(name, max(size-w.IntN(2), 2), 100*w.Int32N(3))
		start := moment()
		w.after(start+w.within(time.Second), func() { w.createGroup(g) })
		for j := range size {
			w.after(start+w.within(time.Second<<w.IntN(2)), func() { w.addPod(g.memberName(j)) })
		}
	}
	w.after(gangsSettled, w.auditGangs)
}

func (g *gang) memberName(i int) string { return fmt.Sprint(g.name, ".", i) }

func (g *gang) key() eventlog.GroupKey {
	return eventlog.GroupKey{Kind: g.kind, Key: eventlog.Key{Namespace: namespaceOf(g.name), Name: g.name}}
}

func (w *world) createGroup(g *gang) {
	custom := podgroup.Custom{ObjectMeta: named(g.name), Spec: podgroup.CustomSpec{MinMember: int32(g.minimum)}}
	switch g.kind {
	case eventlog.KindCoschedulingPodGroup:
		w.server.create(&podgroup.CoschedulingPodGroup{Custom: custom})
	case eventlog.KindVolcanoPodGroup:
		w.server.create(&podgroup.VolcanoPodGroup{Custom: custom})
	default:
		group := &schedulingv1beta1.PodGroup{ObjectMeta: named(g.name)}
		group.Spec.Priority = &g.priority
		group.Spec.SchedulingPolicy.Gang = &schedulingv1beta1.GangSchedulingPolicy{MinCount: int32(g.minimum)}
		if w.IntN(2) == 0 {
			group.Spec.DisruptionMode = &schedulingv1beta1.DisruptionMode{All: &schedulingv1beta1.AllDisruptionMode{}}
		}
		w.server.create(group)
	}
}

// gangNamed returns the gang of the pod with this name, or nil.
func (w *world) gangNamed(pod string) *gang {
	for _, g := range w.gangs {
		if strings.HasPrefix(pod, g.name+".") {
			return g
		}
	}
	return nil
}

func (g *gang) enrol(p *corev1.Pod) {
	p.Spec.Priority = &g.priority
	switch g.kind {
	case eventlog.KindCoschedulingPodGroup:
		p.Labels = map[string]string{podgroup.CoschedulingLabel: g.name}
	case eventlog.KindVolcanoPodGroup:
		p.Annotations = map[string]string{podgroup.VolcanoAnnotation: g.name}
	default:
		p.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &g.name}
	}
}

// membersOf leaves out those that are terminating, or whose label was removed.
func (w *world) membersOf(g *gang) (bound, pending []*corev1.Pod) {
	for _, pod := range all[*corev1.Pod](w.server) {
		switch {
		case eventlog.GroupOf(pod) != g.key() || pod.DeletionTimestamp != nil:
		case pod.Spec.NodeName == "":
			pending = append(pending, pod)
		default:
			bound = append(bound, pod)
		}
	}
	return bound, pending
}

func (c client) patchGroup(_ context.Context, group eventlog.GroupKey, patch []byte) error {
	action := clienttesting.NewPatchSubresourceAction(group.Kind.Resource(), group.Namespace, group.Name, types.StrategicMergePatchType, patch, "status")
	if group.Kind == eventlog.KindVolcanoPodGroup {
		action = clienttesting.NewPatchAction(group.Kind.Resource(), group.Namespace, group.Name, types.MergePatchType, patch)
	}
	_, _, err := c.request(action)
	return err
}
