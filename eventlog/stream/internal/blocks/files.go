package blocks

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Files is the block files of one stream, as they were listed by Open.
type Files struct {
	dir, stream string
	files       []file
	// Bytes is the size of all the files.
	Bytes int64

	mu     sync.Mutex
	recent [2]*block
	hazard string
}

type file struct {
	number int
	// The lowest and highest sequence, once read; 0 if there is no intact message.
	read        bool
	first, last uint64
}

// Open lists the files of a stream in a server's store directory. There may be none.
func Open(storeDir, stream string) (*Files, error) {
	f := &Files{dir: filepath.Join(storeDir, "jetstream", "$G", "streams", stream, "msgs"), stream: stream}
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		number, err := strconv.Atoi(name)
		if !isBlock || err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, errors.WithStack(err)
		}
		f.files = append(f.files, file{number: number})
		f.Bytes += info.Size()
	}
	slices.SortFunc(f.files, func(a, b file) int { return cmp.Compare(a.number, b.number) })
	return f, nil
}

// Indexed reports whether the server left an index, without which it rescans every file.
func (f *Files) Indexed() bool {
	_, err := os.Stat(filepath.Join(f.dir, "index.db"))
	return err == nil
}

func (f *Files) load(i int) (*block, error) {
	path := filepath.Join(f.dir, fmt.Sprintf("%d.blk", f.files[i].number))
	for _, b := range f.recent {
		if b != nil && b.path == path {
			return b, nil
		}
	}
	b, err := readBlock(path, f.stream, f.files[i].number)
	if err != nil {
		return nil, err
	}
	f.recent[0], f.recent[1] = b, f.recent[0]
	f.files[i].read = true
	if b.stranded {
		f.hazard = b.fault
	}
	if n := len(b.records); n > 0 {
		f.files[i].first, f.files[i].last = b.records[0].seq, b.records[n-1].seq
	}
	return b, nil
}

// before returns the last file up to i that holds a message, or -1.
func (f *Files) before(i int) (int, error) {
	for ; i >= 0; i-- {
		if !f.files[i].read {
			if _, err := f.load(i); err != nil {
				return 0, err
			}
		}
		if f.files[i].first != 0 {
			break
		}
	}
	return i, nil
}

// Last returns the highest intact sequence, or 0.
func (f *Files) Last() (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, err := f.before(len(f.files) - 1)
	if err != nil || i < 0 {
		return 0, err
	}
	return f.files[i].last, nil
}

// FirstOfNewest returns the lowest intact sequence of the newest n files, or 0.
func (f *Files) FirstOfNewest(n int) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := max(0, len(f.files)-n); i < len(f.files); i++ {
		if _, err := f.load(i); err != nil || f.files[i].first != 0 {
			return f.files[i].first, err
		}
	}
	return 0, nil
}

// Hazard returns an *eventlog.Damage if a file read so far has messages behind a damaged record.
// That record may be one that nobody needs, such as a purged message, but the server would cut the file there.
func (f *Files) Hazard() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hazard == "" {
		return nil
	}
	return eventlog.Damaged(0, "%s", f.hazard)
}

// Message returns the message with a sequence, or an *eventlog.Damage that says what became of it.
func (f *Files) Message(seq uint64) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	holder := -1
	for low, high := 0, len(f.files); low < high; {
		middle := (low + high) / 2
		i, err := f.before(middle)
		switch {
		case err != nil:
			return nil, err
		case i < 0 || f.files[i].first <= seq:
			holder, low = i, middle+1
		default:
			high = middle
		}
	}
	// A lost message was in the file that holds the one before it, or at the start of the next.
	for i := max(holder, 0); i <= holder+1 && i < len(f.files); i++ {
		b, err := f.load(i)
		if err != nil {
			return nil, err
		}
		if at, ok := slices.BinarySearchFunc(b.records, seq, func(r record, seq uint64) int { return cmp.Compare(r.seq, seq) }); ok {
			return b.records[at].data, nil
		}
		if b.fault != "" {
			return nil, eventlog.Damaged(seq, "%s", b.fault)
		}
	}
	return nil, eventlog.Damaged(seq, "no file in %s holds it: one was cut short or removed", f.dir)
}
