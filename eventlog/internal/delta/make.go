package delta

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

const (
	// maxDepth is deeper than any recorded field. It bounds the work on a string that happens to look like nested messages.
	maxDepth = 12
	// A field that is smaller than these is cheaper to repeat than to copy from elsewhere, or to copy in parts.
	shortestMoved = 4
	shortestSplit = 12
)

// Make returns a delta that turns old into now. It follows the messages' fields, so that one changed
// label or list item costs about its own size wherever it lies. Any bytes will do, protobuf or not.
func Make(old, now []byte) []byte {
	m := maker{old: old, out: wire.Writer(nil)}
	if bytes.Equal(old, now) {
		m.copy(0, len(old))
	} else {
		m.message(0, len(old), now, maxDepth)
	}
	m.flush()
	return m.out.Buffer()
}

type maker struct {
	old []byte
	out *wire.Coder

	pending step // still growing
	end     int  // where the last copied range ends in old
}

// field is one protobuf field, as offsets. Unless it is length-delimited, value is its end.
type field struct {
	number            protowire.Number
	start, value, end int
}

// split appends the fields of data[start:end]. It returns none if that is no message.
func split(fields []field, data []byte, start, end int) []field {
	for start < end {
		number, kind, tagSize := protowire.ConsumeTag(data[start:end])
		if tagSize < 0 || kind == protowire.StartGroupType {
			return nil
		}
		size := protowire.ConsumeFieldValue(number, kind, data[start+tagSize:end])
		if size < 0 {
			return nil
		}
		f := field{number: number, start: start, end: start + tagSize + size}
		f.value = f.end
		if kind == protowire.BytesType {
			_, lengthSize := protowire.ConsumeVarint(data[start+tagSize : end])
			f.value = start + tagSize + lengthSize
		}
		fields = append(fields, f)
		start = f.end
	}
	return fields
}

// message writes now, copying what it can from old[start:end]. Kubernetes writes
// fields in the order of their numbers, so one pass over both pairs them up.
func (m *maker) message(start, end int, now []byte, depth int) {
	var oldRoom, nowRoom [32]field // keep the fields of most messages off the heap
	olds := split(oldRoom[:0], m.old, start, end)
	nows := split(nowRoom[:0], now, 0, len(now))
	if len(olds) == 0 || len(nows) == 0 {
		m.add(now)
		return
	}
	var places map[string]int // of olds, by their bytes; made when a list or a map first needs it
	next := 0
	for _, f := range nows {
		whole := now[f.start:f.end]
		for next < len(olds) && olds[next].number < f.number {
			next++
		}
		paired := next < len(olds) && olds[next].number == f.number
		if paired && bytes.Equal(m.bytesOf(olds[next]), whole) {
			m.copy(olds[next].start, olds[next].end)
			next++
			continue
		}
		if len(whole) >= shortestMoved && places == nil && repeats(olds, next, f.number) {
			places = m.index(olds)
		}
		switch place, moved := places[string(whole)]; {
		case moved:
			// An item of a list or a map has kept its bytes, and only changed its place.
			m.copy(olds[place].start, olds[place].end)
			next = max(next, place+1)
		case paired && len(whole) >= shortestSplit && depth > 0:
			// A large field has changed, perhaps only in part. Its tag and length are new, and its value is compared in turn.
			m.add(now[f.start:f.value])
			m.message(olds[next].value, olds[next].end, now[f.value:f.end], depth-1)
			next++
		default:
			m.add(whole)
		}
	}
}

// repeats reports whether a field of that number lies just before or just after the one at next, as in a list or a map.
func repeats(fields []field, next int, number protowire.Number) bool {
	return next > 0 && fields[next-1].number == number || next+1 < len(fields) && fields[next+1].number == number
}

func (m *maker) index(fields []field) map[string]int {
	places := make(map[string]int, len(fields))
	for i, f := range fields {
		if f.end-f.start >= shortestMoved {
			places[string(m.bytesOf(f))] = i
		}
	}
	return places
}

func (m *maker) bytesOf(f field) []byte { return m.old[f.start:f.end] }

// copy extends the pending step if the range follows on from it, and otherwise begins a new step.
func (m *maker) copy(start, end int) {
	if start != m.end || len(m.pending.added) > 0 {
		m.flush()
		m.pending.skip = start - m.end
	}
	m.pending.length += uint64(end - start)
	m.end = end
}

func (m *maker) add(data []byte) { m.pending.added = append(m.pending.added, data...) }

func (m *maker) flush() {
	m.pending.code(m.out)
	m.pending = step{added: m.pending.added[:0]}
}
