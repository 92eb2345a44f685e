package recorder

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

const defaultBacklog = 1 << 16

// Options adjust a Recorder. The zero value is ready to use.
type Options struct {
	// Informers is the embedding program's factory, whose watches then replace
	// the Recorder's own. It must cover all namespaces with no selector. Run
	// starts those of its informers that are not running yet.
	Informers informers.SharedInformerFactory
	// Aside, if set, has a connection of its own. One of the Recorder's watches that ends early moves to it for a term.
	// Beside a burst of writes a watch gets its events in batches, which is cheaper, but it can fall seconds behind.
	Aside kubernetes.Interface
	// Annotations are kept on every kind, beside those that the built-in rules read.
	Annotations []string
	// KeepWhole keeps untrimmed pods and nodes, for Pod and Node.
	KeepWhole bool
	// SkipDevices leaves out the resource.k8s.io kinds.
	SkipDevices bool
	// Needed are kinds that are looked for every few seconds while the server lacks them. A kind of group
	// becomes one by itself, once an unbound pod names such a group.
	Needed []eventlog.Kind
	// Backlog bounds the deltas that wait in a Feed; beyond it, views replace them. The default is 65,536.
	Backlog int
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Recorder keeps a trimmed copy of the cluster, whether or not a writer is reading it.
type Recorder struct {
	options Options
	trimmer *trim.Trimmer
	mirrors []*mirror // in the order of the kinds

	mu     sync.Mutex // guards the mirrors' content, the feed and warned
	feed   *Feed
	warned map[string]time.Time // when each trouble was last logged
}

// New returns a Recorder, which does nothing until Run.
func New(client kubernetes.Interface, options Options) *Recorder {
	options.Backlog = cmp.Or(options.Backlog, defaultBacklog)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	r := &Recorder{options: options, trimmer: trim.NewTrimmer(options.Annotations), warned: map[string]time.Time{}}
	aside := endpoints(cmp.Or(options.Aside, client), options.Logger)
	for i, e := range endpoints(client, options.Logger) {
		e.watchAside = aside[i].watch
		skipped := options.SkipDevices && e.kind.Resource().Group == resourcev1.GroupName
		r.mirrors = append(r.mirrors, &mirror{endpoint: e, relist: make(chan struct{}, 1), skipped: skipped, ready: skipped, absent: skipped})
	}
	for _, kind := range options.Needed {
		r.mirrorOf(kind).needed.Store(true)
	}
	return r
}

// Run follows the cluster until ctx ends. It outlasts every failure; Status tells of them.
func (r *Recorder) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, m := range r.mirrors {
		switch {
		case m.skipped:
		// A factory has no informer for a custom resource, and none that falls back on another version.
		case r.options.Informers != nil && !m.kind.IsGroup():
			group.Go(func() { r.followInformer(ctx, m) })
		default:
			group.Go(func() { r.follow(ctx, m) })
		}
	}
	group.Wait()
}

// Rediscover looks again at once for the kinds that the API server did not serve, as after an upgrade.
// A Feed that is opened next gives no view of such a kind until the server has answered.
func (r *Recorder) Rediscover() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.mirrors {
		if m.absent && !m.skipped {
			m.ready = false
			signal(m.relist)
		}
	}
}

// need has a kind looked for at once if the server seemed to lack it, and often from then on.
func (r *Recorder) need(kind eventlog.Kind) {
	m := r.mirrorOf(kind)
	known := m.needed.Swap(true)
	if known {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.absent {
		signal(m.relist)
	}
}

func (r *Recorder) mirrorOf(kind eventlog.Kind) *mirror { return r.mirrors[kind-eventlog.KindPod] }

// Pod returns the latest untrimmed pod, which may be newer than the log and must not be changed.
// It needs KeepWhole.
func (r *Recorder) Pod(key eventlog.Key) (*corev1.Pod, bool) {
	pod, ok := r.whole(eventlog.KindPod, key).(*corev1.Pod)
	return pod, ok
}

// Node is like Pod.
func (r *Recorder) Node(name string) (*corev1.Node, bool) {
	node, ok := r.whole(eventlog.KindNode, eventlog.Key{Name: name}).(*corev1.Node)
	return node, ok
}

func (r *Recorder) whole(kind eventlog.Kind, key eventlog.Key) eventlog.Object {
	if e := r.lookup(r.mirrorOf(kind), key); e != nil {
		return e.whole
	}
	return nil
}
