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
	aside := endpoints(cmp.Or(options.Aside, client))
	for i, e := range endpoints(client) {
		e.watchAside = aside[i].watch
		skipped := options.SkipDevices && e.kind.Resource().Group == resourcev1.GroupName
		r.mirrors = append(r.mirrors, &mirror{endpoint: e, relist: make(chan struct{}, 1), skipped: skipped, ready: skipped, absent: skipped})
	}
	return r
}

// Run follows the cluster until ctx ends. It outlasts every failure; Status tells of them.
func (r *Recorder) Run(ctx context.Context) {
	var group sync.WaitGroup
	for _, m := range r.mirrors {
		switch {
		case m.skipped:
		case r.options.Informers != nil:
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
	if e := r.lookup(r.mirrors[kind-eventlog.KindPod], key); e != nil {
		return e.whole
	}
	return nil
}
