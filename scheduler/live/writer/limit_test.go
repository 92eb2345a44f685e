package writer

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const testLimit = 32 << 10

// limitedWriter is a Writer on a clock of the test's own. Its binder's tasks are never run.
type limitedWriter struct {
	*Writer
	t         *testing.T
	now       time.Time
	version   uint64
	stored    int            // bytes of frames
	decisions map[string]int // by namespace
}

func newLimitedWriter(t *testing.T) *limitedWriter {
	l := &limitedWriter{t: t, now: time.Unix(1e9, 0), decisions: map[string]int{}}
	kinds := []eventlog.Kind{eventlog.KindPod, eventlog.KindNode, eventlog.KindService, eventlog.KindPersistentVolumeClaim}
	var err error
	l.Writer, err = New(Options{
		State: projector.New(), Kinds: kinds, Log: &eventlog.Memory{},
		Epoch:          eventlog.Epoch{Rules: scheduler.Rules, Mode: eventlog.ModeLive, Config: config.Default(config.Catalog{}).Encode()},
		Now:            func() time.Time { return l.now },
		NamespaceLimit: func() int64 { return testLimit },
		Logged: func(e eventlog.Event) {
			if d, ok := e.Body.(*eventlog.Decision); ok {
				l.decisions[d.Pod.Namespace]++
			}
		},
	})
	l.check(err)
	for _, kind := range kinds {
		l.Observe(recorder.Item{View: &recorder.View{Kind: kind}})
	}
	return l
}

func (l *limitedWriter) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *limitedWriter) record(object eventlog.Object) trim.Record {
	l.version++
	object.SetResourceVersion(strconv.FormatUint(l.version, 10))
	record, err := trim.NewTrimmer(nil).Record(object)
	l.check(err)
	return record
}

func (l *limitedWriter) see(object eventlog.Object) {
	l.Observe(recorder.Item{Record: l.record(object)})
	l.pass(time.Second)
}

func (l *limitedWriter) seeDeleted(object eventlog.Object) {
	deletion := l.record(object)
	deletion.Deleted = true
	l.Observe(recorder.Item{Record: deletion})
}

// pass lets time go by, in steps that are long enough for every frame to be cut.
func (l *limitedWriter) pass(d time.Duration) {
	for end := l.now.Add(d); l.now.Before(end); l.now = l.now.Add(250 * time.Millisecond) {
		work, err := l.Step()
		l.check(err)
		if work.Append != nil {
			l.check(work.Append.Run(l.t.Context()))
			for _, frame := range work.Append.frames {
				l.stored += len(frame.Data)
			}
			l.Acknowledge(work.Append)
		}
	}
}

func (l *limitedWriter) logged(pod *corev1.Pod) *projector.Pod {
	return l.state.Pod(eventlog.Key{Namespace: pod.Namespace, Name: pod.Name})
}

func nodeOf(name, cpu string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourcePods: resource.MustParse("100")}
	return node
}

// podOf returns a pod with about that many bytes of labels, which hardly compress.
func podOf(namespace, name string, labelBytes int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name), Labels: map[string]string{}}}
	for range labelBytes / 60 {
		pod.Labels[rand.Text()] = rand.Text()
	}
	pod.Spec.SchedulerName = "berth"
	pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}}}}
	return pod
}

// Each new node is too small, and changes the count in every waiting pod's message.
func TestDecisionsStopAtTheLimitAndGoOnLater(t *testing.T) {
	const nodes, waiting = 200, 20
	l := newLimitedWriter(t)
	pods := []*corev1.Pod{podOf("neighbour", "one", 0)}
	for i := range waiting {
		pods = append(pods, podOf("tenant", fmt.Sprint("p", i), 0))
	}
	for _, pod := range pods {
		l.see(pod)
	}
	for i := range nodes {
		l.see(nodeOf(fmt.Sprint("small-", i), "1"))
	}
	if got := l.decisions["tenant"]; got > nodes*waiting/2 || l.Limited()["tenant"] == 0 {
		t.Errorf("the tenant caused %d decisions, and %v are held back", got, l.Limited())
	}
	if got := l.decisions["neighbour"]; got < nodes {
		t.Errorf("the neighbour got %d answers to %d changes", got, nodes)
	}

	l.see(nodeOf("large", "100"))
	l.pass(30 * time.Minute)
	for _, pod := range pods {
		if l.logged(pod).Node() != "large" {
			t.Errorf("%s was never placed", pod.Name)
		}
	}
	if limited := l.Limited(); len(limited) > 0 || !l.limiter.Due().IsZero() {
		t.Errorf("still limited: %v", limited)
	}
}

func TestOnlyTheNewestHeldBackVersionIsLogged(t *testing.T) {
	l := newLimitedWriter(t)
	var edited *corev1.Pod
	for range 10 {
		edited = podOf("tenant", "edited", 15_000)
		l.see(edited)
	}
	gone, missed, placed := podOf("tenant", "gone", 15_000), podOf("tenant", "missed", 15_000), podOf("tenant", "placed", 15_000)
	small := podOf("tenant", "small", 0)
	for _, pod := range []*corev1.Pod{gone, missed, placed, small} {
		l.see(pod)
	}
	if l.Limited()["tenant"] != 4 || l.logged(small) == nil {
		t.Fatalf("held back: %v, want the four large pods alone", l.Limited())
	}

	l.seeDeleted(gone)
	placed.Spec.NodeName = "a"
	l.see(placed)
	if l.logged(placed) == nil || l.Limited()["tenant"] != 2 {
		t.Fatalf("after a deletion and a binding, %v are held back", l.Limited())
	}
	// A new list shows that another is gone.
	view := &recorder.View{Kind: eventlog.KindPod, Records: []trim.Record{l.record(edited), l.record(placed), l.record(small)}}
	view.Version = l.version
	l.Observe(recorder.Item{View: view})

	l.pass(time.Hour)
	if got := strconv.FormatUint(l.logged(edited).Version, 10); got != edited.ResourceVersion {
		t.Errorf("the edited pod is at version %s, want %s", got, edited.ResourceVersion)
	}
	if l.logged(gone) != nil || l.logged(missed) != nil {
		t.Error("a pod that was deleted while it was held back came to life")
	}
}

// Whatever a tenant makes large, and whether it edits or replaces it, it writes about twice its limit and no more.
func TestLargeObjectsOfAnyKindAreHeldBack(t *testing.T) {
	boundPod := func(name string) eventlog.Object {
		pod := podOf("tenant", name, 15_000)
		pod.Spec.NodeName = "a"
		return pod
	}
	cases := map[string]func(name string) eventlog.Object{
		"bound pod": boundPod,
		"service": func(name string) eventlog.Object {
			return &corev1.Service{ObjectMeta: podOf("tenant", name, 15_000).ObjectMeta}
		},
		"claim": func(name string) eventlog.Object {
			return &corev1.PersistentVolumeClaim{ObjectMeta: podOf("tenant", name, 15_000).ObjectMeta}
		},
	}
	for name, newObject := range cases {
		t.Run(name, func(t *testing.T) {
			const rounds = 100
			l := newLimitedWriter(t)
			var edited eventlog.Object
			for range rounds {
				edited = newObject("edited")
				l.see(edited)
			}
			for i := range rounds {
				replaced := newObject(fmt.Sprint("replaced-", i))
				l.see(replaced)
				l.seeDeleted(replaced)
			}
			const roomOfOnePod = 600
			if most := 3*testLimit + rounds*roomOfOnePod; l.stored > most {
				t.Errorf("the tenant wrote %d bytes, want at most %d", l.stored, most)
			}

			l.pass(time.Hour)
			newest := l.record(edited)
			if !bytes.Equal(l.state.Get(newest.Kind, newest.Key).Raw(), newest.Object) || l.state.Len(newest.Kind) != 1 {
				t.Error("the log did not catch up with the cluster")
			}
		})
	}
}

// overdraw has the tenant write twice its limit, and returns the last version of the object with which it did.
func (l *limitedWriter) overdraw() *corev1.Service {
	var service *corev1.Service
	for range 12 {
		service = &corev1.Service{ObjectMeta: podOf("tenant", "large", 15_000).ObjectMeta}
		l.see(service)
	}
	return service
}

func TestAnOverdrawnNamespaceStillTakesAndFreesRoom(t *testing.T) {
	l := newLimitedWriter(t)
	l.see(nodeOf("a", "3"))
	l.overdraw()
	large := podOf("tenant", "large", 15_000)
	large.Spec.NodeName = "a"
	l.see(large)
	if l.logged(large).Value.Annotations[trim.SummaryAnnotation] == "" {
		t.Fatal("the large pod was not logged as a summary")
	}

	own, neighbour := podOf("tenant", "own", 0), podOf("neighbour", "one", 0)
	l.see(own)
	l.see(neighbour)
	if l.logged(own) != nil || l.logged(neighbour).Node() != "" {
		t.Fatal("a pod was let in before its namespace's Service, or was sent to room that is taken")
	}
	large.Status.Phase = corev1.PodSucceeded
	l.see(large)
	l.pass(15 * time.Second)
	if l.logged(neighbour).Node() != "a" {
		t.Error("the room of a pod that finished was not freed")
	}

	l.pass(4 * time.Hour)
	if len(l.logged(large).Value.Labels) == 0 || l.logged(own) == nil || len(l.Limited()) > 0 {
		t.Errorf("the namespace did not recover; held back: %v", l.Limited())
	}
}

func TestAChangeThatWasUndoneWhileHeldBackIsNotLogged(t *testing.T) {
	l := newLimitedWriter(t)
	service := &corev1.Service{ObjectMeta: podOf("tenant", "small", 0).ObjectMeta}
	l.see(service)
	l.overdraw()
	service.Labels["for"] = "a-moment"
	l.see(service)
	delete(service.Labels, "for")
	l.see(service)
	restored, err := projector.Restore(l.state.Entries())
	l.check(err)
	if got := restored.Overdrafts(); len(got) != 1 || got[0] != "tenant" {
		t.Errorf("the state says that changes of %v are held back", got)
	}

	l.pass(2 * time.Hour)
	if got := l.state.Overdrafts(); len(got) > 0 {
		t.Errorf("the overdraft of %v never ends", got)
	}
	now := l.record(service)
	if !bytes.Equal(l.state.Get(now.Kind, now.Key).Raw(), now.Object) {
		t.Error("the log ends on a version that the cluster no longer has")
	}
}
