package projector

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"maps"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// Entry is one stored piece of the state. bbolt and snapshots hold entries,
// and the digest covers them. Among changes, a nil Value is a removal.
type Entry struct {
	Key, Value []byte
}

// A key starts with its table. Restore relies on this order: a pod comes before what refers to it.
const (
	tableHead = iota + 1
	tableEpoch
	tableObjects
	tableScheduling
	tableOpen
	tableChosen
	tablePaused
	tableSetAside
	tableVersions
	tableGroups
	tableRun
)

type entryID struct {
	table byte
	kind  eventlog.Kind
	key   eventlog.Key
	seq   uint64
}

func (id entryID) bytes() []byte {
	key := append(make([]byte, 0, 10+len(id.key.Namespace)+len(id.key.Name)), id.table)
	if id.table == tableOpen {
		return binary.BigEndian.AppendUint64(key, id.seq)
	}
	key = append(append(key, byte(id.kind)), id.key.Namespace...)
	return append(append(key, 0), id.key.Name...)
}

// TrackChanges makes the state remember what TakeChanges will return.
func (s *State) TrackChanges() { s.dirty = map[entryID]struct{}{} }

// TakeChanges returns the entries that changed since the last call, sorted by key.
func (s *State) TakeChanges() []Entry {
	s.markDirty(entryID{table: tableHead})
	ids := slices.AppendSeq(make([]entryID, 0, len(s.dirty)), maps.Keys(s.dirty))
	changes := slices.AppendSeq(make([]Entry, 0, len(ids)), owned(s.entries(ids)))
	s.TrackChanges()
	return changes
}

// markDirty notes that an entry was added, changed or removed.
func (s *State) markDirty(id entryID) {
	if s.dirty != nil && !s.inTrial() {
		s.dirty[id] = struct{}{}
	}
}

// Entries yields the whole state, sorted by key.
func (s *State) Entries() iter.Seq[Entry] { return owned(s.entries(s.ids())) }

func (s *State) ids() []entryID {
	count := 2 + len(s.open) + len(s.chosen)
	for kind := range eventlog.Kinds() {
		count += s.Len(kind)
	}
	ids := append(make([]entryID, 0, count), entryID{table: tableHead})
	if s.epoch != nil {
		ids = append(ids, entryID{table: tableEpoch})
	}
	for kind := range eventlog.Kinds() {
		for key := range s.keys(kind) {
			ids = append(ids, entryID{table: tableObjects, kind: kind, key: key})
			if s.Get(kind, key).hasVersionEntry() {
				ids = append(ids, entryID{table: tableVersions, kind: kind, key: key})
			}
		}
	}
	for key, pod := range s.pods {
		if pod.hasSchedulingState() {
			ids = append(ids, entryID{table: tableScheduling, key: key})
		}
	}
	for seq := range s.open {
		ids = append(ids, entryID{table: tableOpen, seq: seq})
	}
	for name := range s.chosen {
		ids = append(ids, entryID{table: tableChosen, key: eventlog.Key{Name: name}})
	}
	for namespace := range s.paused {
		ids = append(ids, entryID{table: tablePaused, key: eventlog.Key{Name: namespace}})
	}
	for key := range s.setAside {
		ids = append(ids, entryID{table: tableSetAside, key: key})
	}
	for key, group := range s.groups {
		if group.Last != nil {
			ids = append(ids, entryID{table: tableGroups, kind: key.Kind, key: key.Key})
		}
	}
	if s.run != nil {
		ids = append(ids, entryID{table: tableRun})
	}
	return ids
}

// entries encodes the entries in the order of their keys. It reuses one buffer, so a value is valid only until the next.
func (s *State) entries(ids []entryID) iter.Seq[Entry] {
	type keyed struct {
		key []byte
		id  *entryID
	}
	sorted := make([]keyed, len(ids))
	for i := range ids {
		sorted[i] = keyed{key: ids[i].bytes(), id: &ids[i]}
	}
	slices.SortFunc(sorted, func(a, b keyed) int { return bytes.Compare(a.key, b.key) })
	return func(yield func(Entry) bool) {
		var scratch []byte
		for _, k := range sorted {
			entry := Entry{Key: k.key}
			c := wire.Writer(scratch[:0])
			if s.encode(*k.id, c) {
				scratch = c.Buffer()
				entry.Value = scratch
			}
			if !yield(entry) {
				return
			}
		}
	}
}

// owned copies each value, so that the caller may keep it.
func owned(entries iter.Seq[Entry]) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for entry := range entries {
			if !yield(Entry{Key: entry.Key, Value: bytes.Clone(entry.Value)}) {
				return
			}
		}
	}
}

// encode writes an entry's value, and reports whether there is one.
func (s *State) encode(id entryID, c *wire.Coder) bool {
	switch id.table {
	case tableHead:
		s.codeHead(c)
	case tableEpoch:
		s.epoch.Code(c)
	case tableObjects:
		if object := s.Get(id.kind, id.key); object != nil {
			object.code(c)
		}
	case tableVersions:
		if object := s.Get(id.kind, id.key); object.hasVersionEntry() {
			eventlog.CodeKind(c, &id.kind)
			eventlog.CodeKey(c, &id.key)
			object.codeVersion(c)
		}
	case tableScheduling:
		if pod := s.Pod(id.key); pod != nil && pod.hasSchedulingState() {
			eventlog.CodeKey(c, &id.key)
			pod.codeSchedulingState(c)
		}
	case tableOpen:
		if open := s.open[id.seq]; open != nil {
			open.code(c)
		}
	case tableChosen:
		if seq, ok := s.chosen[id.key.Name]; ok {
			wire.String(c, &id.key.Name)
			wire.Uint(c, &seq)
		}
	case tablePaused:
		if pause := s.paused[id.key.Name]; pause != nil {
			pause.code(c)
		}
	case tableSetAside:
		if event := s.setAside[id.key]; event != nil {
			event.Code(c)
		}
	case tableGroups:
		if group := s.groups[eventlog.GroupKey{Kind: id.kind, Key: id.key}]; group != nil && group.Last != nil {
			group.code(c)
		}
	case tableRun:
		if s.run != nil {
			s.run.code(c)
		}
	}
	return len(c.Buffer()) > 0
}

// codeHead lists only the kinds that have a version, so that a new kind changes no old digest.
func (s *State) codeHead(c *wire.Coder) {
	wire.Uint(c, &s.seq)
	wire.Time(c, &s.time)
	wire.Uint(c, &s.epochSeq)
	wire.Bool(c, &s.synced)
	seen := slices.DeleteFunc(slices.Collect(eventlog.Kinds()), func(k eventlog.Kind) bool { return s.kinds[k].highest == 0 })
	wire.List(c, &seen, func(c *wire.Coder, kind *eventlog.Kind) {
		eventlog.CodeKind(c, kind)
		if c.Err() == nil {
			wire.Uint(c, &s.kinds[*kind].highest)
		}
	})
	// A head ends after the last of these that it needs, so that older heads keep their bytes.
	if goesOn(c, s.outage.seq != 0 || len(s.overdrafts) > 0) {
		s.outage.code(c)
	}
	if goesOn(c, len(s.overdrafts) > 0) {
		wire.List(c, &s.overdrafts, wire.String[string])
	}
}

// goesOn reports whether there is more to read or, for a coder that writes, more to write.
func goesOn(c *wire.Coder, moreToWrite bool) bool {
	if c.Reading() {
		return len(c.Buffer()) > 0
	}
	return moreToWrite
}

// Digest returns the SHA-256 of the state's entries, in hex.
func (s *State) Digest() string { return DigestOf(s.entries(s.ids())) }

// DigestOf returns the digest of the state that these sorted entries make up.
func DigestOf(entries iter.Seq[Entry]) string {
	hash := sha256.New()
	var scratch []byte
	for entry := range entries {
		c := wire.Writer(scratch[:0])
		wire.Bytes(c, &entry.Key)
		wire.Bytes(c, &entry.Value)
		scratch = c.Buffer()
		hash.Write(scratch)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
