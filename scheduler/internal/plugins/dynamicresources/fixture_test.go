package dynamicresources

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

const driver = "gpu.example.com"

// fixture is a state in which a test can change things between a question and its use.
type fixture struct {
	testing.TB
	cluster *cluster.Cluster
	plugin  *plugin
}

func newFixture(t testing.TB, timeout time.Duration) *fixture {
	return newFixtureOf(t, config.OldestRelease(), timeout)
}

func newFixtureOf(t testing.TB, release string, timeout time.Duration) *fixture {
	defaults, err := config.Default(config.Catalog{}).ForRelease(release)
	if err != nil {
		t.Fatal(err)
	}
	settings := framework.Settings{Args: &config.Args{}, Behaviours: config.Rules{Revision: config.Revision, Release: release}.Behaviours(defaults.Gates)}
	settings.Args.DynamicResources.FilterTimeout = &metav1.Duration{Duration: timeout}
	w := &fixture{TB: t, cluster: cluster.New(projector.New(), settings.Behaviours, true), plugin: &plugin{allocator: newAllocator(settings)}}
	w.apply(&eventlog.Synced{})
	w.put(&resourcev1.DeviceClass{ObjectMeta: named("gpu"), Spec: resourcev1.DeviceClassSpec{Selectors: selectors(`device.driver == "` + driver + `"`)}})
	return w
}

func (w *fixture) apply(body eventlog.Body) {
	state := w.cluster.State
	if err := state.Apply(eventlog.Event{Seq: state.Seq() + 1, Body: body}); err != nil {
		w.Fatal(err)
	}
	for _, touch := range state.Touched() {
		w.cluster.Sync(touch)
	}
}

func (w *fixture) observed(object eventlog.Object) *eventlog.Observed {
	kind, _ := eventlog.KindOf(object)
	ref := eventlog.Ref{Key: eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()}, UID: object.GetUID()}
	return &eventlog.Observed{Kind: kind, Op: eventlog.OpDeleted, Ref: ref, Version: w.cluster.State.Seq() + 1}
}

func (w *fixture) put(objects ...eventlog.Object) {
	for _, object := range objects {
		o := w.observed(object)
		o.Op = eventlog.OpChanged
		if w.cluster.State.Get(o.Kind, o.Key) == nil {
			o.Op = eventlog.OpAdded
		}
		var err error
		o.Object, err = object.Marshal()
		if err != nil {
			w.Fatal(err)
		}
		w.apply(o)
	}
}

func (w *fixture) remove(object eventlog.Object) { w.apply(w.observed(object)) }

// node adds a node with a pool of its own.
func (w *fixture) node(name string, devices int) {
	w.put(&corev1.Node{ObjectMeta: named(name)}, gpus(name, name, devices))
}

// pod adds a pod with a claim of the same name.
func (w *fixture) pod(name string, requests ...resourcev1.DeviceRequest) {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{ResourceClaims: []corev1.PodResourceClaim{{Name: "c", ResourceClaimName: &name}}}}
	w.put(claimFor(name, requests...), pod)
}

func (w *fixture) filtering(pod string, answer *eventlog.Answer) framework.Filtering {
	return w.plugin.PreFilter(framework.Input{Cluster: w.cluster, Pod: w.cluster.Pod(eventlog.Key{Name: pod}), Devices: answer})
}

func (w *fixture) filter(pod string, answer *eventlog.Answer) *filter {
	filtering := w.filtering(pod, answer)
	f, ok := filtering.Filter.(*filter)
	if !ok {
		w.Fatalf("pod %s has no filter: %+v", pod, filtering)
	}
	return f
}

// ask asks about the nodes that an earlier answer leaves open, and returns the answer as the log would.
func (w *fixture) ask(pod string, earlier *eventlog.Answer) *eventlog.Answer {
	f := w.filter(pod, earlier)
	open := slices.DeleteFunc(slices.Clone(w.cluster.Nodes), func(n *cluster.Node) bool { return f.Check(n) != framework.Unanswered })
	slices.SortFunc(open, func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
	answer, logged, c := f.Ask(open, false)(w.Context()), &eventlog.Answer{}, wire.Writer(nil)
	answer.Topic = eventlog.TopicDevices
	answer.Code(c)
	logged.Code(wire.Reader(c.Buffer()))
	return logged
}

// bind decides for a pod on a node, which reserves its devices.
func (w *fixture) bind(pod, node string, answer *eventlog.Answer) *eventlog.Decision {
	decision := &eventlog.Decision{Pod: w.cluster.Pod(eventlog.Key{Name: pod}).Ref, Action: eventlog.ActionBind, Node: node}
	w.filter(pod, answer).Choose(w.cluster.Node(node), decision)
	w.apply(decision)
	return decision
}

// take has a new pod reserve devices on a node.
func (w *fixture) take(pod, node string, count int64) {
	w.pod(pod, exactly("r", count))
	w.bind(pod, node, w.ask(pod, nil))
}

func (w *fixture) wantCodes(pod string, answer *eventlog.Answer, want ...framework.Code) {
	w.Helper()
	f := w.filter(pod, answer)
	var got []framework.Code
	for _, node := range w.cluster.Nodes {
		got = append(got, f.Check(node))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("codes are %v, want %v", got, want)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, UID: types.UID(name)} }

func selectors(expressions ...string) (all []resourcev1.DeviceSelector) {
	for _, expression := range expressions {
		all = append(all, resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: expression}})
	}
	return all
}

func exactly(name string, count int64, expressions ...string) resourcev1.DeviceRequest {
	return resourcev1.DeviceRequest{Name: name, Exactly: &resourcev1.ExactDeviceRequest{
		DeviceClassName: "gpu", AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count, Selectors: selectors(expressions...),
	}}
}

func claimFor(name string, requests ...resourcev1.DeviceRequest) *resourcev1.ResourceClaim {
	return &resourcev1.ResourceClaim{ObjectMeta: named(name), Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: requests}}}
}

func gpus(pool, node string, count int) *resourcev1.ResourceSlice {
	s := &resourcev1.ResourceSlice{ObjectMeta: named(pool), Spec: resourcev1.ResourceSliceSpec{
		Driver: driver, NodeName: &node, Pool: resourcev1.ResourcePool{Name: pool, Generation: 1, ResourceSliceCount: 1},
	}}
	for i := range count {
		s.Spec.Devices = append(s.Spec.Devices, resourcev1.Device{
			Name: fmt.Sprint("gpu-", i), Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{"index": {IntValue: new(int64(i))}},
		})
	}
	return s
}
