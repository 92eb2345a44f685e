package scale

import (
	"crypto/rand"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

var longLogMB = flag.Int64("log-mb", 10_000, "size of the longest log in BenchmarkStartAfterKill, in MB")

// BenchmarkStartAfterKill measures from the start of the process, after a SIGKILL, until a waiting pod is bound. One log grows between its parts.
func BenchmarkStartAfterKill(b *testing.B) {
	c := cluster.New(b)
	addNodes(b, c, 100)
	berth, d := c.StartBerth(cluster.BerthOptions{}), newDeployment(b, c)
	bindOne(b, d)
	// The harness would take too long to verify and replay so long a log, and would keep it after a failure.
	berth.Log.Unverifiable = true
	b.Cleanup(func() {
		berth.Kill()
		must(b, os.RemoveAll(berth.DataDir))
	})

	for _, megabytes := range []int64{0, 100, *longLogMB} {
		must(b, berth.Stop())
		lengthen(b, berth.DataDir, megabytes*1e6)
		berth.Start()
		bindOne(b, d)
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			var times []time.Duration
			var mostRead int64
			for range *rounds {
				berth.Kill()
				bound, err := d.create(b.Context())
				must(b, err)
				began := time.Now()
				berth.Launch()
				_, err = await(b.Context(), bound)
				must(b, err)
				times = append(times, time.Since(began))
				read, err := berth.BytesRead()
				must(b, err)
				mostRead = max(mostRead, read)
			}
			reportTimes(b, "first-binding", times)
			b.ReportMetric(float64(mostRead)/1e6, "MB-read")
			b.ReportMetric(bytesIn(b, filepath.Join(berth.DataDir, "log"))/1e6, "MB-log")
		})
	}
}

// lengthen brings a stopped log to a size, with a large node that comes and goes. It takes snapshots, as a scheduler would have.
func lengthen(b *testing.B, dir string, size int64) {
	b.Helper()
	ctx := b.Context()
	log, err := stream.Open(ctx, stream.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	must(b, err)
	defer func() { must(b, log.Close()) }()
	bounds, err := log.Bounds(ctx)
	must(b, err)
	if bounds.Bytes >= size {
		return
	}
	state, err := store.StateAt(ctx, log, store.End)
	must(b, err)
	out := store.NewRecording(log, bounds.Head)
	add := func(body eventlog.Body) {
		e := eventlog.Event{Seq: state.Seq() + 1, Time: state.Time(), Body: body}
		must(b, state.Apply(e))
		must(b, out.Add(ctx, e))
	}
	snapshotAfter := func(events uint64) {
		out.SnapshotEvery = events
		checkpoint, err := out.Checkpoint(ctx, state)
		must(b, err)
		if checkpoint != nil {
			add(checkpoint)
		}
	}

	// It does not compress, and is large enough to get a frame of its own each time.
	noise := make([]byte, 400_000)
	_, _ = rand.Read(noise)
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "large", UID: "large", Annotations: map[string]string{"noise": string(noise)}}}
	object, err := node.Marshal()
	must(b, err)
	ref := eventlog.Ref{Key: eventlog.Key{Name: node.Name}, UID: node.UID}
	for written := bounds.Bytes; written < size; written += int64(len(object)) {
		add(&eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpAdded, Ref: ref, Object: object})
		add(&eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpDeleted, Ref: ref})
		snapshotAfter(1000)
	}
	snapshotAfter(1)
	must(b, out.Flush(ctx))
	// The cache is from before all this. Without it the next start begins at the last snapshot.
	must(b, os.Remove(filepath.Join(dir, "state.db")))
}
