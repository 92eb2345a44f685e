package faultsim

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	corefake "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	eventsfake "k8s.io/client-go/kubernetes/typed/events/v1/fake"
	resourceclient "k8s.io/client-go/kubernetes/typed/resource/v1"
	resourcefake "k8s.io/client-go/kubernetes/typed/resource/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// thread is a coroutine that gives way at each request, so that anything can come between two requests of one task.
type thread struct {
	resume func() (struct{}, bool)
	stop   func()
	wait   func(struct{}) bool
}

func (r *replica) spawn(run func()) {
	t := &thread{}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		t.wait = yield
		run()
	})
	r.threads = append(r.threads, t)
	r.after(0, func() { r.resume(t) })
}

func (r *replica) resume(t *thread) {
	r.running = t
	t.resume()
}

// call has serve run at the far end. The caller may be told one of the vague errors instead of the result, whether or not it ran, or is yet to.
func (r *replica) call(serve func() error, vague ...error) error {
	w, t := r.world, r.running
	if r.dead {
		return context.Canceled
	}
	var result error
	reply := func(err error) {
		result = err
		r.after(w.latency(), func() { r.resume(t) })
	}
	// A pause can come before the request has left.
	r.after(w.within(time.Millisecond), func() {
		if w.strikes(w.weather.lose/10, "outages") {
			r.cutUntil = w.now + w.within(200*time.Millisecond)
		}
		if w.now >= r.cutUntil && !w.strikes(w.weather.lose, "timeouts") {
			w.after(w.latency(), func() { reply(serve()) })
			return
		}
		switch w.IntN(4) {
		case 0:
			w.after(0, func() { _ = serve() })
		case 1:
			w.after(w.within(time.Second<<w.IntN(4)), func() { _ = serve() })
		case 2:
			w.landAtTheWorstMoment(serve)
		}
		reply(vague[w.IntN(len(vague))])
	})
	if !t.wait(struct{}{}) {
		return context.Canceled
	}
	return result
}

// landAtTheWorstMoment holds a request back until some binding is given up, or for as long as any request takes.
func (w *world) landAtTheWorstMoment(serve func() error) {
	land := sync.OnceFunc(func() { _ = serve() })
	w.lurking = append(w.lurking, land)
	w.after(8*time.Second, land)
}

// sleep keeps the running thread waiting, as for an answer that is slow to come.
func (r *replica) sleep(length time.Duration) {
	if r.dead {
		return
	}
	t := r.running
	r.after(length, func() { r.resume(t) })
	t.wait(struct{}{})
}

// logLine is a replica's connection to the log.
type logLine struct {
	replica *replica
	unsaved []eventlog.Frame
}

func (l *logLine) Append(_ context.Context, f eventlog.Frame) error {
	if l.replica.world.planted == hastyLog {
		return l.appendLater(f)
	}
	return l.replica.call(func() error { return l.replica.world.journal.store(f) }, context.DeadlineExceeded)
}

// client is a replica's connection to the API server. A fake holds a lock
// during a request, so each request has its own. Any other group is nil, and panics.
type client struct {
	kubernetes.Interface
	replica *replica
}

func (c client) CoreV1() coreclient.CoreV1Interface { return &corefake.FakeCoreV1{Fake: c.fake()} }

func (c client) EventsV1() eventsclient.EventsV1Interface {
	return &eventsfake.FakeEventsV1{Fake: c.fake()}
}

func (c client) ResourceV1() resourceclient.ResourceV1Interface {
	return &resourcefake.FakeResourceV1{Fake: c.fake()}
}

func (c client) fake() *clienttesting.Fake {
	fake := &clienttesting.Fake{}
	fake.AddReactor("*", "*", c.request)
	return fake
}

var vagueErrors = []error{
	context.DeadlineExceeded, apierrors.NewTimeoutError("no answer in time", 0), apierrors.NewInternalError(errors.New("etcd: leader changed")),
}

// errHiddenWrite is how the API server reports a timeout of etcd in a binding, which may land all the same.
var errHiddenWrite = conflict("etcdserver: request timed out")

func (c client) request(action clienttesting.Action) (handled bool, object runtime.Object, err error) {
	w := c.replica.world
	action = w.planted.onRequest(w, action)
	if w.webhook.manner == hangs && (w.webhook.covers(action) || w.planted.delays(w, action)) {
		c.replica.sleep(webhookTimeout)
	}
	vague := vagueErrors
	if writeOf(action) == bindings {
		vague = append(slices.Clone(vague), errHiddenWrite)
		w.raceBinding(action.(clienttesting.CreateActionImpl).Object.(*corev1.Binding))
	}
	var served runtime.Object
	err = c.replica.call(func() (err error) {
		served, err = c.serve(action)
		w.tell("%s %s: %v", c.replica.name, described{action}, err)
		return err
	}, vague...)
	if errors.Is(err, errHiddenWrite) {
		w.tally["conflicts that may hide a write"]++
	}
	if err != nil {
		return true, nil, w.planted.onError(err)
	}
	return true, served, nil
}

func (c client) serve(action clienttesting.Action) (runtime.Object, error) {
	w := c.replica.world
	if action.GetVerb() != "get" && w.strikes(w.weather.refuse, "refusals") {
		return nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no such right"))
	}
	if writeOf(action) == bindings && nameIn(action) == w.refusedPod {
		return nil, apierrors.NewForbidden(action.GetResource().GroupResource(), w.refusedPod, errors.New("not now"))
	}
	if err := w.admit(action); err != nil {
		return nil, err
	}
	served, err := w.server.serve(action)
	if err != nil {
		return nil, err
	}
	if writeOf(action) == deviceStatuses {
		w.tally[deviceStatuses]++
	}
	if w.journal.writer != c.replica.name {
		w.tally["an old leader's "+action.GetVerb()+" "+action.GetResource().Resource]++
	}
	return served, nil
}

type described struct{ clienttesting.Action }

func (d described) String() string {
	text := d.GetVerb() + " " + d.GetResource().Resource + "/" + d.GetSubresource() + " " + nameIn(d.Action)
	if patch, ok := d.Action.(clienttesting.PatchAction); ok {
		text += " " + string(patch.GetPatch())
	}
	return text
}
