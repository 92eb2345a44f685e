package store

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// maxIndexSize bounds what is decoded. The frames serve in the place of a larger index.
const maxIndexSize = 32 << 20

// index is the pods that the events of one stretch of frames mention, in order of first mention.
// An Outcome gives no UID, so a pod that the stretch knows from nothing else has none.
type index struct {
	after uint64 // the frame before the stretch
	pods  []Pod
}

// scanPods reads the frames after one frame up to another.
func scanPods(ctx context.Context, log eventlog.Log, after, last uint64) (index, error) {
	b := indexer{byRef: map[eventlog.Ref]int{}, latest: map[eventlog.Key]int{}, decided: map[uint64]int{}}
	for chunk, err := range readChunks(ctx, log, after, last) {
		if err != nil {
			return index{}, err
		}
		b.frame = chunk.Frame.Index
		for _, e := range chunk.Events {
			b.seq = e.Seq
			b.add(e.Body)
		}
	}
	return index{after: after, pods: b.pods}, nil
}

// indexer builds an index. Its maps give places in pods, and frame and seq say which event is being added.
type indexer struct {
	pods       []Pod
	byRef      map[eventlog.Ref]int
	latest     map[eventlog.Key]int
	decided    map[uint64]int // by decision, until its Outcome
	frame, seq uint64
}

func (b *indexer) add(body eventlog.Body) {
	for _, ref := range subjects(body) {
		b.mention(b.pod(ref))
	}
	switch body := body.(type) {
	case *eventlog.Observed:
		if body.Kind != eventlog.KindPod {
			return
		}
		// A delta names no owner but a new one. An older one is in an earlier stretch's index, or in the first snapshot.
		if pod := &b.pods[b.pod(body.Ref)]; pod.Owner.Name == "" {
			pod.Owner = cmp.Or(ownerIn(body.Object), Owner{Kind: body.AdopterKind, Name: body.AdopterName})
		}
	case *eventlog.Decision:
		b.decided[b.seq] = b.pod(body.Pod)
	case *eventlog.Outcome:
		subject, ok := b.decided[body.Decision]
		if !ok {
			subject = b.named(body.Pod)
		}
		delete(b.decided, body.Decision)
		b.mention(subject)
		for _, write := range body.Written {
			if write.Kind == eventlog.KindPod && write.Key != body.Pod {
				b.mention(b.named(write.Key))
			}
		}
	}
}

// subjects returns the pods that an event names with their UID.
func subjects(body eventlog.Body) []eventlog.Ref {
	switch body := body.(type) {
	case *eventlog.Observed:
		if body.Kind == eventlog.KindPod {
			return []eventlog.Ref{body.Ref}
		}
	case *eventlog.Answer:
		return []eventlog.Ref{body.Pod}
	case *eventlog.Deferral:
		return []eventlog.Ref{body.Pod}
	case *eventlog.Progress:
		return []eventlog.Ref{body.Pod}
	case *eventlog.SetAside:
		return []eventlog.Ref{body.Pod}
	case *eventlog.Verdict:
		return []eventlog.Ref{body.Pod}
	case *eventlog.Decision:
		return slices.Concat([]eventlog.Ref{body.Pod}, body.Victims, body.Displaced)
	}
	return nil
}

func (b *indexer) pod(ref eventlog.Ref) int {
	i, ok := b.byRef[ref]
	if !ok {
		i = len(b.pods)
		b.pods = append(b.pods, Pod{Ref: ref, First: b.seq})
		b.byRef[ref] = i
		b.latest[ref.Key] = i
	}
	return i
}

func (b *indexer) named(key eventlog.Key) int {
	if i, ok := b.latest[key]; ok {
		return i
	}
	return b.pod(eventlog.Ref{Key: key})
}

func (b *indexer) mention(i int) {
	pod := &b.pods[i]
	pod.Last = b.seq
	if len(pod.Frames) == 0 || pod.Frames[len(pod.Frames)-1] != b.frame {
		pod.Frames = append(pod.Frames, b.frame)
	}
}

// ownerIn decodes only a pod's metadata, which is its first field.
func ownerIn(pod []byte) Owner {
	const metadataTag = 1<<3 | 2
	if len(pod) == 0 || pod[0] != metadataTag {
		return Owner{}
	}
	raw, _ := protowire.ConsumeBytes(pod[1:]) // A malformed field gives no bytes, and so no owner.
	var meta metav1.ObjectMeta
	if err := meta.Unmarshal(raw); err != nil {
		return Owner{}
	}
	return OwnerOf(&meta)
}

// OwnerOf returns a pod's controller, or the zero Owner.
func OwnerOf(pod metav1.Object) Owner {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return Owner{Kind: owner.Kind, Name: owner.Name}
	}
	return Owner{}
}

func (x *index) code(c *wire.Coder) {
	wire.Uint(c, &x.after)
	wire.List(c, &x.pods, func(c *wire.Coder, pod *Pod) {
		eventlog.CodeRef(c, &pod.Ref)
		wire.String(c, &pod.Owner.Kind)
		wire.String(c, &pod.Owner.Name)
		wire.Uint(c, &pod.First)
		wire.Uint(c, &pod.Last)
		// Each frame is stored as its distance from the one before. In reading, wire.Uint overwrites step.
		previous := x.after
		wire.List(c, &pod.Frames, func(c *wire.Coder, frame *uint64) {
			step := *frame - previous
			wire.Uint(c, &step)
			previous += step
			*frame = previous
		})
	})
}

func (x index) encode() ([]byte, error) {
	c := wire.Writer(nil)
	x.code(c)
	packed, err := pack(func(out io.Writer) { _, _ = out.Write(c.Buffer()) })
	return indexFormat.wrap(packed), err
}

func decodeIndex(data []byte) (x index, err error) {
	packed, err := indexFormat.unwrap(data)
	if err != nil {
		return index{}, err
	}
	err = unpack(packed, maxIndexSize, func(in io.Reader) error {
		raw, err := io.ReadAll(in)
		if err != nil {
			return errors.WithStack(err)
		}
		c := wire.Reader(raw)
		x.code(c)
		return c.Finish()
	})
	return x, err
}
