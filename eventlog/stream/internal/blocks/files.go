package blocks

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Files is the files of one stream, as they were listed by Open.
type Files struct {
	store Store
	// Bytes is the size of all the files.
	Bytes int64

	mu          sync.Mutex
	files       []file
	recent      []*block // the files that were read last, the latest first
	scans       int      // the readers that are going through the messages in order
	unsafeFault string   // a fault that has messages behind it, if one was seen
}

type file struct {
	number int
	size   int64
	// first is the lowest sequence once the file is located, or 0 if it has no intact message.
	located bool
	first   uint64
}

// BeginScan keeps two blocks in memory for one more reader, until end is called. Readers at different
// places would otherwise push each other's blocks out, and read a whole file again for each message.
func (f *Files) BeginScan() (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.scans++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.scans--
	}
}

// Outdated reports whether the server has begun another file since the listing. It numbers them in turn.
func (f *Files) Outdated() bool {
	if len(f.files) == 0 {
		return true
	}
	_, err := os.Stat(f.store.path(f.files[len(f.files)-1].number + 1))
	if !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	// Retention may have removed that one too, but then it has also removed the one before.
	_, err = os.Stat(f.store.path(f.files[len(f.files)-1].number))
	return err != nil
}

// Release frees the memory that holds the files read last.
func (f *Files) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent = nil
}

// load reads and checks a whole file.
func (f *Files) load(i int) (*block, error) {
	path := f.store.path(f.files[i].number)
	for _, b := range f.recent {
		if b.path == path {
			return b, nil
		}
	}
	b, err := f.store.readBlock(f.files[i].number)
	if err != nil {
		return nil, err
	}
	kept := min(len(f.recent), max(1, 2*f.scans-1))
	f.recent = slices.Concat([]*block{b}, f.recent[:kept])
	if b.messagesAfterFault {
		f.unsafeFault = b.fault
	}
	f.files[i].located = true
	f.files[i].first = 0
	if len(b.records) > 0 {
		f.files[i].first = b.records[0].seq
	}
	return b, nil
}

// locate returns a file's lowest sequence, or 0. It reads the whole file only if that does not begin with a message.
func (f *Files) locate(i int) (uint64, error) {
	file := &f.files[i]
	if file.located {
		return file.first, nil
	}
	first, err := f.store.readFirstSequence(file.number)
	if err != nil {
		return 0, err
	}
	if first == 0 {
		_, err := f.load(i)
		return file.first, err
	}
	file.located = true
	file.first = first
	return first, nil
}

// before returns the last file up to i that holds a message, or -1.
func (f *Files) before(i int) (int, error) {
	for ; i >= 0; i-- {
		first, err := f.locate(i)
		if err != nil || first != 0 {
			return i, err
		}
	}
	return -1, nil
}

// holder returns the last file that begins with a sequence or an earlier one, or -1.
func (f *Files) holder(seq uint64) (int, error) {
	holder := -1
	for low, high := 0, len(f.files); low < high; {
		middle := (low + high) / 2
		i, err := f.before(middle)
		switch {
		case err != nil:
			return 0, err
		case i < 0 || f.files[i].first <= seq:
			holder = i
			low = middle + 1
		default:
			high = middle
		}
	}
	return holder, nil
}

// newest returns the last file with an intact message, or -1.
func (f *Files) newest() (int, *block, error) {
	for i := len(f.files) - 1; i >= 0; i-- {
		b, err := f.load(i)
		if err != nil || len(b.records) > 0 {
			return i, b, err
		}
	}
	return -1, nil, nil
}

// Last returns the highest intact sequence, or 0.
func (f *Files) Last() (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, b, err := f.newest()
	if err != nil || i < 0 {
		return 0, err
	}
	return b.records[len(b.records)-1].seq, nil
}

// FirstOfNewest returns the lowest sequence of the newest n files that hold messages, or 0.
func (f *Files) FirstOfNewest(n int) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var lowest uint64
	for i := len(f.files) - 1; i >= 0 && n > 0; i-- {
		first, err := f.locate(i)
		if err != nil {
			return 0, err
		}
		if first != 0 {
			lowest = first
			n--
		}
	}
	return lowest, nil
}

// CheckSafeToOpen returns an *eventlog.Damage if a file read so far has messages behind a damaged record.
// That record may be one that nobody needs, such as a purged message, but the server would cut the file there.
func (f *Files) CheckSafeToOpen() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unsafeFault == "" {
		return nil
	}
	return eventlog.Damaged(0, "%s", f.unsafeFault)
}

// CheckFileOf returns an *eventlog.Damage if anything is wrong with the file that holds a sequence.
func (f *Files) CheckFileOf(seq uint64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	holder, err := f.holder(seq)
	if err != nil || holder < 0 {
		return err
	}
	b, err := f.load(holder)
	if err != nil || b.fault == "" {
		return err
	}
	return eventlog.Damaged(0, "%s", b.fault)
}

// Message returns the message with a sequence, or an *eventlog.Damage that says what became of it.
func (f *Files) Message(seq uint64) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	holder, err := f.holder(seq)
	if err != nil {
		return nil, err
	}
	// A lost message was in the file that holds the one before it, or at the start of the next.
	for i := max(holder, 0); i <= holder+1 && i < len(f.files); i++ {
		b, err := f.load(i)
		if err != nil {
			return nil, err
		}
		at, found := b.find(seq)
		if found {
			return b.records[at].data, nil
		}
		if b.fault != "" {
			return nil, &eventlog.Damage{Frame: seq, Cause: b.fault, Stored: b.gapBefore(at)}
		}
	}
	return nil, eventlog.Damaged(seq, "no file in %s holds it: one was cut short or removed", f.store.MessageDir())
}

// find returns the place of the first record with a sequence or a later one, and whether it has that sequence.
func (b *block) find(seq uint64) (int, bool) {
	return slices.BinarySearchFunc(b.records, seq, func(r record, seq uint64) int { return cmp.Compare(r.seq, seq) })
}

// gapBefore returns a copy of the bytes between an intact record, or the end of the file, and the intact record before it.
func (b *block) gapBefore(at int) []byte {
	gap := b.content
	if at < len(b.records) {
		gap = gap[:b.records[at].offset]
	}
	if at > 0 {
		gap = gap[b.records[at-1].offset+b.records[at-1].size:]
	}
	return slices.Clone(gap)
}
