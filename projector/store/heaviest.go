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

// heaviestWriter weighs the newest whole stretch and what follows it, since those push the oldest out.
// Room must be made even if they cannot be read.
func (k *Keeper) heaviestWriter(ctx context.Context, c catalog) *Writer {
	from := c.marks[max(len(c.marks)-2, 0)]
	tally := writerTally{groups: map[string]*writerGroup{}}
	var cursor *eventlog.Cursor
	unclaimed := 0 // the bytes of frames in which no event has ended yet
	for f, err := range k.log.Frames(ctx, from.frame+1, c.bounds.Last) {
		var events []eventlog.Event
		if err == nil {
			if cursor == nil {
				cursor = eventlog.NewCursor(f.Start())
			}
			events, err = cursor.Decode(f)
		}
		if err != nil {
			k.failed("the heaviest writer cannot be told", err)
			return &Writer{}
		}
		unclaimed += len(f.Data)
		if len(events) > 0 {
			tally.add(events, unclaimed)
			unclaimed = 0
		}
	}
	return tally.heaviest()
}

type writerTally struct {
	groups  map[string]*writerGroup // by namespace and kind
	bytes   float64
	scratch []byte
}

type writerGroup struct {
	namespace string
	kind      eventlog.Kind
	bytes     float64
	managers  map[string]float64
}

// add shares the stored size of some events among them, by their size before compression.
func (t *writerTally) add(events []eventlog.Event, stored int) {
	sizes, sum := make([]int, len(events)), 0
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
	group := t.groups[name]
	if group == nil {
		group = &writerGroup{namespace: namespace, kind: kind, managers: map[string]float64{}}
		t.groups[name] = group
	}
	group.bytes += bytes
	if manager != "" {
		group.managers[manager] += bytes
	}
}

func (t *writerTally) heaviest() *Writer {
	group := t.groups[keyOfLargest(t.groups, func(g *writerGroup) float64 { return g.bytes })]
	if group == nil {
		return &Writer{}
	}
	manager := keyOfLargest(group.managers, func(bytes float64) float64 { return bytes })
	return &Writer{
		Namespace: group.namespace,
		Kind:      group.kind.String(),
		Manager:   strings.ToValidUTF8(manager, "?"), // a client chooses it, and a metric's label must be UTF-8
		Share:     group.bytes / t.bytes,
	}
}

// keyOfLargest gives a tie to the first key in order, and returns "" for an empty map.
func keyOfLargest[V any](values map[string]V, size func(V) float64) string {
	largest, most := "", 0.0
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if size(values[key]) > most {
			largest, most = key, size(values[key])
		}
	}
	return largest
}
