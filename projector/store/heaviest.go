package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Writer is the objects of one kind in one namespace, as a cause of the log's growth. It is zero if none is known.
type Writer struct {
	Namespace string // empty for a kind that has none
	Kind      string
	// Manager is the field manager whose changes to those objects took most room, if any is recorded.
	Manager string
	// Share is their part of the log's newest bytes, from 0 to 1.
	Share float64
}

func (w Writer) String() string {
	if w.Kind == "" {
		return "not known"
	}
	text := "kind " + w.Kind
	if w.Namespace != "" {
		text = "namespace " + w.Namespace + ", " + text
	}
	if w.Manager != "" {
		text += ", field manager " + w.Manager
	}
	return fmt.Sprintf("%s (%.0f%% of the newest bytes)", text, 100*w.Share)
}

// heaviestWriter looks at the newest whole stretch and what follows it, since those push the oldest out.
// If they cannot be read it returns the zero Writer, because room must be made all the same.
func (k *Keeper) heaviestWriter(ctx context.Context, c catalog) *Writer {
	from := c.snapshots[max(len(c.snapshots)-2, 0)]
	tally := writerTally{writers: map[string]*writerUsage{}}
	unclaimed := 0 // the bytes of frames in which no event has ended yet
	for chunk, err := range readChunks(ctx, k.log, from.frame, c.bounds.Last) {
		if err != nil {
			k.failed("the heaviest writer cannot be told", err)
			return &Writer{}
		}
		unclaimed += len(chunk.Frame.Data)
		if len(chunk.Events) > 0 {
			tally.add(chunk.Events, unclaimed)
			unclaimed = 0
		}
	}
	return tally.heaviest()
}

type writerTally struct {
	writers map[string]*writerUsage // by namespace and kind
	bytes   float64
	scratch []byte
}

type writerUsage struct {
	namespace string
	kind      eventlog.Kind
	bytes     float64
	managers  map[string]float64
}

// add shares the stored size of some events among them, by their size before compression.
func (t *writerTally) add(events []eventlog.Event, stored int) {
	sizes := make([]int, len(events))
	sum := 0
	for i, e := range events {
		c := wire.Writer(t.scratch[:0])
		eventlog.CodeBody(c, &e.Body)
		t.scratch = c.Buffer()
		sizes[i] = len(t.scratch)
		sum += sizes[i]
	}
	t.bytes += float64(stored)
	for i, e := range events {
		bytes := float64(stored) * float64(sizes[i]) / float64(sum)
		switch body := e.Body.(type) {
		case *eventlog.Observed:
			t.charge(body.Namespace, body.Kind, body.Manager, bytes)
		case *eventlog.Outcome:
			t.charge(body.Pod.Namespace, eventlog.KindPod, "", bytes)
		default:
			if pods := subjects(body); len(pods) > 0 {
				t.charge(pods[0].Namespace, eventlog.KindPod, "", bytes)
			}
		}
	}
}

func (t *writerTally) charge(namespace string, kind eventlog.Kind, manager string, bytes float64) {
	name := namespace + "/" + kind.String()
	usage := t.writers[name]
	if usage == nil {
		usage = &writerUsage{namespace: namespace, kind: kind, managers: map[string]float64{}}
		t.writers[name] = usage
	}
	usage.bytes += bytes
	if manager != "" {
		usage.managers[manager] += bytes
	}
}

func (t *writerTally) heaviest() *Writer {
	usage := t.writers[keyOfLargest(t.writers, func(u *writerUsage) float64 { return u.bytes })]
	if usage == nil {
		return &Writer{}
	}
	manager := keyOfLargest(usage.managers, func(bytes float64) float64 { return bytes })
	return &Writer{
		Namespace: usage.namespace,
		Kind:      usage.kind.String(),
		Manager:   strings.ToValidUTF8(manager, "?"), // a client chooses it, and a metric's label must be UTF-8
		Share:     usage.bytes / t.bytes,
	}
}

// keyOfLargest gives a tie to the first key in order, and returns "" for an empty map.
func keyOfLargest[V any](values map[string]V, size func(V) float64) string {
	var largest string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if largest == "" || size(values[key]) > size(values[largest]) {
			largest = key
		}
	}
	return largest
}
