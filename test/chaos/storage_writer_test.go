package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
)

const (
	// writerDirVariable names a data directory, and turns the test program into a storageWriter on it.
	writerDirVariable = "BERTH_TEST_WRITER_DIR"
	// acknowledgedLayout is the line that the program then prints for each frame, with its number and hash.
	acknowledgedLayout = "acknowledged %d %s\n"
	// retainedBytes is a file and a half of the server's, so that retention both removes and rewrites files.
	retainedBytes = 12 << 20
)

// storageWriter is a scheduler's storage without the scheduler: the embedded server, bbolt, snapshots and retention.
// Its frames are large and its upkeep is hurried, so that a second holds what would take a scheduler days.
type storageWriter struct {
	log    *stream.Stream
	keeper *store.Keeper
	state  *projector.State
	batch  eventlog.Batch
	// acknowledged is the end of the last frame.
	acknowledged eventlog.Position
}

// writeUntilKilled returns only if the storage fails.
func writeUntilKilled(ctx context.Context, dir string) error {
	w, err := openStorageWriter(ctx, dir, slog.New(slog.NewTextHandler(os.Stderr, nil)))
	if err != nil {
		return err
	}
	for {
		if err := w.writeFrame(ctx); err != nil {
			return err
		}
		fmt.Printf(acknowledgedLayout, w.acknowledged.Frame, w.acknowledged.Hash)
	}
}

func openStorageWriter(ctx context.Context, dir string, logger *slog.Logger) (*storageWriter, error) {
	log, err := stream.Open(ctx, stream.Options{Dir: dir, Logger: logger})
	if err != nil {
		return nil, err
	}
	w := &storageWriter{log: log}
	w.keeper = store.Open(log, store.Options{
		Dir: dir, Retention: store.Retention{MaxBytes: retainedBytes}, Room: log.Room, Full: log.Full,
		SnapshotEvery: 30, Interval: 5 * time.Millisecond, Logger: logger,
	})
	follower, err := w.keeper.Load(ctx)
	if err != nil {
		return nil, errors.CombineErrors(err, w.close())
	}
	w.keeper.SetLeading(true)
	w.state = follower.State()
	w.acknowledged = follower.Position()
	return w, w.add(&eventlog.Epoch{Identity: "test", Rules: 1, Mode: eventlog.ModeLive})
}

func (w *storageWriter) close() error {
	w.keeper.Close()
	return w.log.Close()
}

func (w *storageWriter) add(body eventlog.Body) error {
	e := eventlog.Event{Seq: w.state.Seq() + 1, Time: time.Now().UTC().Truncate(time.Microsecond), Body: body}
	if err := w.state.Apply(e); err != nil {
		return err
	}
	w.batch.Add(e)
	return nil
}

// writeFrame logs the Checkpoints that wait, and a node of up to 400 kB that comes and goes. A small node stays, so that the state changes.
func (w *storageWriter) writeFrame(ctx context.Context) error {
	var bodies []eventlog.Body
	for len(w.keeper.Checkpoints()) > 0 {
		bodies = append(bodies, <-w.keeper.Checkpoints())
	}
	small := nodeAdded(fmt.Sprint("small-", w.state.Seq()), 0)
	size := mathrand.IntN(400_000)
	if bounds, err := w.log.Bounds(ctx); err == nil && bounds.Bytes > retainedBytes*5/4 {
		// Retention has to catch up. It needs Checkpoints for that, so the writer slows down and does not stop.
		size = 0
		time.Sleep(50 * time.Millisecond)
	}
	large := nodeAdded("large", size)
	bodies = append(bodies, small, large, &eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpDeleted, Ref: large.Ref})
	for _, body := range bodies {
		if err := w.add(body); err != nil {
			return err
		}
	}
	for _, f := range eventlog.BuildFrames(w.acknowledged, &w.batch) {
		if err := w.log.Append(ctx, f); err != nil {
			return err
		}
		w.acknowledged = f.End()
	}
	w.batch.Reset()
	w.keeper.Commit(w.acknowledged, w.state.TakeChanges())
	return nil
}

// nodeAdded describes a node with size bytes that do not compress.
func nodeAdded(name string, size int) *eventlog.Observed {
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Annotations: map[string]string{"noise": string(noise)}}}
	object, _ := node.Marshal()
	return &eventlog.Observed{Kind: eventlog.KindNode, Op: eventlog.OpAdded, Ref: eventlog.Ref{Key: eventlog.Key{Name: name}, UID: node.UID}, Object: object}
}
