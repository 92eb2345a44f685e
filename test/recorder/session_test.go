package recorder

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }

// session is a running Recorder and a writer that only folds.
type session struct {
	*recorder.Recorder
	t          *testing.T
	output     output
	factory    informers.SharedInformerFactory
	feed       *recorder.Feed
	reconciler *recorder.Reconciler

	objects map[eventlog.Kind]map[eventlog.Key]*eventlog.Observed
	highest map[eventlog.Kind]uint64
	views   map[eventlog.Kind][]*recorder.View // of this term
	events  []*eventlog.Observed               // of this term
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// bothWays runs a test with the Recorder's own watches, and with an embedding program's informers.
func bothWays(t *testing.T, test func(t *testing.T, shared bool)) {
	t.Run("own", func(t *testing.T) { test(t, false) })
	t.Run("shared", func(t *testing.T) { test(t, true) })
}

func start(t *testing.T, client kubernetes.Interface, shared bool, options recorder.Options) *session {
	s := &session{t: t, objects: map[eventlog.Kind]map[eventlog.Key]*eventlog.Observed{}, highest: map[eventlog.Kind]uint64{}}
	for kind := range eventlog.Kinds() {
		s.objects[kind] = map[eventlog.Key]*eventlog.Observed{}
	}
	if shared {
		s.factory = informers.NewSharedInformerFactory(client, 0)
		options.Informers = s.factory
		t.Cleanup(s.factory.Shutdown)
	}
	options.Logger = slog.New(slog.NewTextHandler(&s.output, nil))
	s.Recorder = recorder.New(client, options)
	var running sync.WaitGroup
	running.Go(func() { s.Run(t.Context()) })
	t.Cleanup(running.Wait)
	s.newTerm()
	return s
}

func (s *session) newTerm() {
	s.feed, s.views, s.events = s.Open(s.Highest), map[eventlog.Kind][]*recorder.View{}, nil
	s.reconciler = recorder.NewReconciler(s, func(o *eventlog.Observed) {
		s.events = append(s.events, o)
		s.objects[o.Kind][o.Key], s.highest[o.Kind] = o, max(s.highest[o.Kind], o.Version)
		if o.Op == eventlog.OpDeleted {
			delete(s.objects[o.Kind], o.Key)
		}
	})
}

func (s *session) Lookup(kind eventlog.Kind, key eventlog.Key) (types.UID, uint64, []byte, bool) {
	if o, ok := s.objects[kind][key]; ok {
		return o.UID, o.Version, o.Object, true
	}
	return "", 0, nil, false
}

func (s *session) Len(kind eventlog.Kind) int { return len(s.Keys(kind)) }

func (s *session) Keys(kind eventlog.Kind) []eventlog.Key {
	return slices.SortedFunc(maps.Keys(s.objects[kind]), eventlog.Key.Compare)
}

func (s *session) Highest(kind eventlog.Kind) uint64 { return s.highest[kind] }

func (s *session) Reserved(eventlog.Kind, eventlog.Key) bool { return false }

func (s *session) Awaits(eventlog.Kind, eventlog.Key) bool { return false }

// drain takes only what Ready announces, in small batches, so a lost wake-up stalls the test.
func (s *session) drain() {
	for {
		select {
		case <-s.feed.Ready():
		default:
			return
		}
		for _, item := range s.feed.Drain(nil, 7) {
			view := item.View
			if view == nil {
				s.reconciler.Observe(item.Record)
				continue
			}
			if !s.reconciler.Reconcile(*view) {
				s.t.Fatalf("the feed gave a %s view at %d, older than the log's %d", view.Kind, view.Version, s.highest[view.Kind])
			}
			if s.views[view.Kind] = append(s.views[view.Kind], view); view.Restored {
				s.highest[view.Kind] = view.Version
			}
		}
	}
}

func (s *session) until(condition func() error) {
	s.t.Helper()
	if err := cluster.Poll(s.t.Context(), func() error { s.drain(); return condition() }); err != nil {
		s.t.Fatalf("%v\nstatus: %v\n%s", err, s.Status(), s.output.String())
	}
}

// converge waits until every kind has had a view, and the fold equals what the server holds.
func (s *session) converge(admin kubernetes.Interface) {
	s.t.Helper()
	s.until(func() error {
		if len(s.views) < len(s.feed.Kinds()) {
			return errors.Newf("%d of %d kinds have a view", len(s.views), len(s.feed.Kinds()))
		}
		return s.compare(s.t.Context(), admin)
	})
}

func (s *session) compare(ctx context.Context, admin kubernetes.Interface) error {
	objects, err := recorder.List(ctx, admin)
	if err != nil {
		return err
	}
	trimmer, surplus := trim.NewTrimmer(nil), -len(objects)
	for _, object := range objects {
		record, err := trimmer.Record(object)
		if err != nil {
			return err
		}
		if _, _, known, _ := s.Lookup(record.Kind, record.Key); !bytes.Equal(known, record.Object) {
			return errors.Newf("%s %s differs", record.Kind, record.Key)
		}
	}
	for _, known := range s.objects {
		surplus += len(known)
	}
	if surplus > 0 {
		return errors.Newf("%d objects were deleted unnoticed", surplus)
	}
	return nil
}

func (s *session) story(kind eventlog.Kind) []string {
	var lines []string
	for _, o := range s.events {
		if o.Kind == kind {
			lines = append(lines, fmt.Sprint(o.Op, " ", o.Name))
		}
	}
	return lines
}

func (s *session) statusSays(words string) {
	s.t.Helper()
	s.until(func() error {
		if err := s.Status(); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Newf("the status does not say %q", words)
		}
		return nil
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
