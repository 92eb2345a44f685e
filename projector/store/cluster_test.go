package store

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantDamage(t testing.TB, err error) {
	t.Helper()
	if !isDamage(err) {
		t.Fatalf("got %v, want damage", err)
	}
}

// eventually has a deadline only to end a hang. Under the race detector, a flood of large frames is slow.
func eventually(t testing.TB, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out")
		}
	}
}

// cluster makes up a history that the fold accepts, writes it, and remembers what a reader should find.
type cluster struct {
	t      testing.TB
	random *rand.Rand
	state  *projector.State
	out    *Recording
	keeper *Keeper // if set, takes the snapshots
	now    time.Time
	nodes  int
	names  int // that pods share

	active []*testPod
	live   map[eventlog.Key]bool
	// Unless they are nil: the digest at each flush, and the events of each pod.
	digests map[uint64]string
	lives   map[eventlog.Ref][]uint64
}

type testPod struct {
	eventlog.Ref
	stage    int
	node     string
	decision uint64
}

func newCluster(t testing.TB, log eventlog.Store, seed uint64) *cluster {
	return &cluster{
		t: t, random: rand.New(rand.NewPCG(seed, 1)), state: projector.New(), out: NewRecording(log, eventlog.Position{}),
		now: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), nodes: 5, names: 150,
		live: map[eventlog.Key]bool{}, digests: map[uint64]string{}, lives: map[eventlog.Ref][]uint64{},
	}
}

func (c *cluster) emit(body eventlog.Body, mentioned ...eventlog.Ref) uint64 {
	c.now = c.now.Add(time.Duration(c.random.IntN(1000)) * time.Microsecond)
	e := eventlog.Event{Seq: c.state.Seq() + 1, Time: c.now, Body: body}
	if err := errors.CombineErrors(c.state.Apply(e), c.out.Add(c.t.Context(), e)); err != nil {
		c.t.Fatal(err)
	}
	for _, ref := range mentioned {
		if c.lives != nil {
			c.lives[ref] = append(c.lives[ref], e.Seq)
		}
	}
	return e.Seq
}

func (c *cluster) begin() {
	c.emit(&eventlog.Epoch{Identity: "test", Rules: 1, Mode: eventlog.ModeLive})
	for i := range c.nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i), UID: c.uid()}}
		node.Labels = map[string]string{corev1.LabelHostname: node.Name, corev1.LabelTopologyZone: fmt.Sprint("zone-", i%3)}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("32"), "memory": resource.MustParse("128Gi"), "pods": resource.MustParse("110")}
		raw, err := node.Marshal()
		check(c.t, err)
		c.emit(&eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpAdded, Ref: eventlog.Ref{Key: eventlog.Key{Name: node.Name}, UID: node.UID}, Object: raw})
	}
	c.emit(&eventlog.Synced{})
}

func (c *cluster) uid() types.UID {
	r := c.random
	return types.UID(fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48)))
}

func (c *cluster) observe(p *testPod, op eventlog.Op, change func(*corev1.Pod)) {
	o := &eventlog.Observed{Kind: eventlog.KindPod, Op: op, Ref: p.Ref, Version: c.state.Seq() + 1000, Manager: "kubelet"}
	if op != eventlog.OpDeleted {
		app, yes, seconds := p.Name[:4], true, int64(300)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: p.Namespace, Name: p.Name, UID: p.UID, CreationTimestamp: metav1.NewTime(c.now),
			Labels:          map[string]string{"app": app, "pod-template-hash": "7d4b9c8f6"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7d4b9c8f6", UID: "5f0c1d9e-3b7a-4c62-9e18-a4d27b6c80f3", Controller: &yes}},
		}}
		pod.Spec = corev1.PodSpec{NodeName: p.node, SchedulerName: "berth", Containers: []corev1.Container{{
			Name: app, Image: "registry.example/" + app + ":1.4.2",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("512Mi")}},
		}}}
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: &seconds})
		}
		change(pod)
		o.Object, _ = pod.Marshal()
	}
	c.emit(o, p.Ref)
}

func phase(phase corev1.PodPhase) func(*corev1.Pod) {
	return func(pod *corev1.Pod) { pod.Status.Phase = phase }
}

// advance takes a pod one event further, and reports whether that was the last of its seven.
func (c *cluster) advance(p *testPod) (gone bool) {
	switch p.stage++; p.stage {
	case 1:
		c.observe(p, eventlog.OpAdded, phase(corev1.PodPending))
	case 2:
		p.node = fmt.Sprint("node-", c.random.IntN(c.nodes))
		p.decision = c.emit(&eventlog.Decision{Pod: p.Ref, Action: eventlog.ActionBind, Cause: eventlog.CauseArrived, Node: p.node}, p.Ref)
	case 3:
		c.emit(&eventlog.Outcome{Decision: p.decision, Pod: p.Key, Result: eventlog.ResultDone}, p.Ref)
	case 4:
		c.observe(p, eventlog.OpChanged, phase(corev1.PodPending))
	case 5:
		c.observe(p, eventlog.OpChanged, phase(corev1.PodRunning))
	case 6:
		c.observe(p, eventlog.OpChanged, func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{Time: c.now} })
	default:
		c.observe(p, eventlog.OpDeleted, nil)
		delete(c.live, p.Key)
		return true
	}
	return false
}

// newPod returns a pod that the log does not have yet, and that nothing advances.
func (c *cluster) newPod(name string) *testPod {
	key := eventlog.Key{Namespace: "default", Name: name}
	c.live[key] = true
	return &testPod{Ref: eventlog.Ref{Key: key, UID: c.uid()}}
}

func (c *cluster) step() {
	i := c.random.IntN(40)
	for i >= len(c.active) {
		n := c.random.IntN(c.names)
		if name := fmt.Sprintf("app%d-7d4b9c8f6-%05x", n%4, n); !c.live[eventlog.Key{Namespace: "default", Name: name}] {
			c.active, i = append(c.active, c.newPod(name)), len(c.active)
		}
	}
	p, other := c.active[i], c.active[c.random.IntN(len(c.active))]
	if p.stage == 1 && other.stage == 5 {
		seq := c.emit(&eventlog.Decision{Pod: p.Ref, Action: eventlog.ActionPreempt, Cause: eventlog.CauseArrived, Node: other.node, Victims: []eventlog.Ref{other.Ref}}, p.Ref, other.Ref)
		c.emit(&eventlog.Outcome{Decision: seq, Pod: p.Key, Result: eventlog.ResultDone, Written: []eventlog.Write{{Kind: eventlog.KindPod, Key: other.Key}}}, p.Ref, other.Ref)
	}
	if c.advance(p) {
		c.active = slices.Delete(c.active, i, i+1)
	}
}

// run writes about n events, in frames of about batch.
func (c *cluster) run(n, batch int) {
	for range n {
		if c.step(); c.random.IntN(batch) == 0 {
			c.flush()
		}
	}
	c.flush()
}

func (c *cluster) flush() {
	if c.keeper == nil {
		checkpoint, err := c.out.Checkpoint(c.t.Context(), c.state)
		if check(c.t, err); checkpoint != nil {
			c.emit(checkpoint)
		}
	}
	check(c.t, c.out.Flush(c.t.Context()))
	if c.keeper != nil {
		c.keeper.Commit(c.out.Position(), c.state.TakeChanges())
	}
	if c.digests != nil {
		c.digests[c.state.Seq()] = c.state.Digest()
	}
}

// recorded returns a log of about 2,000 events with a snapshot every 300.
func recorded(t testing.TB, seed uint64) (*eventlog.Memory, *cluster) {
	log := &eventlog.Memory{}
	c := newCluster(t, log, seed)
	c.out.SnapshotEvery = 300
	c.begin()
	c.run(2000, 10)
	return log, c
}

// lead makes the cluster the writer behind a Keeper whose rounds the test runs.
func (c *cluster) lead(log eventlog.Store, options Options) *Keeper {
	options.Logger, options.Interval = quiet, time.Hour
	k := Open(log, options)
	c.t.Cleanup(k.Close)
	f, err := k.Load(c.t.Context())
	if check(c.t, err); f.State().Digest() != c.state.Digest() || f.Position() != c.out.Position() {
		c.t.Fatalf("loaded event %d, and the writer had another state at event %d", f.State().Seq(), c.state.Seq())
	}
	k.SetLeading(true)
	c.keeper, c.state = k, f.State()
	return k
}

// upkeep runs enough rounds for all that is due, and returns the Checkpoints that they gave.
func (c *cluster) upkeep() (checkpoints []*eventlog.Checkpoint) {
	for range measureIdle {
		c.keeper.round(c.t.Context(), c.now)
	}
	for len(c.keeper.Checkpoints()) > 0 {
		checkpoints = append(checkpoints, <-c.keeper.Checkpoints())
	}
	return checkpoints
}

// churn writes stretches of 200 events, each taking the given time, with upkeep between them.
func (c *cluster) churn(stretches int, each time.Duration) {
	for range stretches {
		c.run(200, 10)
		for _, checkpoint := range c.upkeep() {
			c.emit(checkpoint)
		}
		c.now = c.now.Add(each)
	}
	c.flush()
}
