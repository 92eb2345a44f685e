package bundle

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/berth-scheduler/berth/eventlog"
)

// Extension ends the name of each bundle in a folder.
const Extension = ".bundle"

const folderHint = "A folder is read as one log, so its bundles must be of one chain. Move those from before a repair or a restore, or of another cluster, to a folder of their own."

// Folder is the bundles of a directory as one log. It implements eventlog.Log, and notices bundles that are added.
// They may overlap. A frame that none of them holds is damage, which only a reader of that frame meets.
type Folder struct {
	dir string

	mu      sync.Mutex
	members map[string]*member // by name
	// ordered are those that add frames, and blobs gives each blob's bundle. Both are replaced, and never changed.
	ordered []*member
	blobs   map[string]*member
}

// member is one bundle of a folder. It is read through, and so checked, when one of its frames is first needed.
type member struct {
	outline
	path string

	mu     sync.Mutex
	bundle *Bundle
	damage *eventlog.Damage
}

// NamesIn returns the names of the bundles in a directory.
func NamesIn(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), Extension) && !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, errors.WithStack(err)
}

// OpenFolder reads the two ends of each bundle in a directory, and refuses bundles of different chains.
func OpenFolder(ctx context.Context, dir string) (*Folder, error) {
	f := &Folder{dir: dir, members: map[string]*member{}}
	if _, err := f.Bounds(ctx); err != nil {
		return nil, errors.CombineErrors(err, f.Close())
	}
	return f, nil
}

// refresh takes in the bundles that are new, and returns those that add frames.
func (f *Folder) refresh(ctx context.Context) ([]*member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	names, err := NamesIn(f.dir)
	names = slices.DeleteFunc(names, func(name string) bool { return f.members[name] != nil })
	if err != nil || len(names) == 0 {
		return f.ordered, err
	}
	members := maps.Clone(f.members)
	var reading errgroup.Group
	reading.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range names {
		m := &member{path: filepath.Join(f.dir, name)}
		members[name] = m
		reading.Go(func() (err error) {
			m.outline, err = readOutline(m.path)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	ordered, blobs, err := arrange(ctx, slices.Collect(maps.Values(members)))
	if err != nil {
		for _, name := range names {
			_ = members[name].close()
		}
		return nil, err
	}
	f.members = members
	f.ordered = ordered
	f.blobs = blobs
	return ordered, nil
}

func arrange(ctx context.Context, members []*member) (ordered []*member, blobs map[string]*member, err error) {
	slices.SortFunc(members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.start.Frame, b.start.Frame), cmp.Compare(b.end.Frame, a.end.Frame), cmp.Compare(a.path, b.path))
	})
	blobs = map[string]*member{}
	for _, m := range members {
		for name := range m.blobs {
			blobs[name] = m
		}
		if len(ordered) == 0 {
			ordered = append(ordered, m)
			continue
		}
		previous := ordered[len(ordered)-1]
		if err := previous.agrees(ctx, m); err != nil {
			return nil, nil, err
		}
		if m.end.Frame > previous.end.Frame {
			ordered = append(ordered, m)
		}
	}
	return ordered, blobs, nil
}

// agrees compares the last position that a bundle shares with one that begins no earlier, if they share any.
func (m *member) agrees(ctx context.Context, next *member) error {
	if next.start.Frame > m.end.Frame {
		return nil
	}
	shared := min(m.end.Frame, next.end.Frame)
	mine, err := m.positionAfter(ctx, shared)
	if err != nil {
		return err
	}
	theirs, err := next.positionAfter(ctx, shared)
	if err != nil || mine == theirs {
		return err
	}
	return &eventlog.Damage{Frame: shared, Cause: fmt.Sprintf("%s and %s have different hashes for it", m.path, next.path), Hint: folderHint}
}

func (m *member) positionAfter(ctx context.Context, index uint64) (eventlog.Position, error) {
	switch index {
	case m.start.Frame:
		return m.start, nil
	case m.end.Frame:
		return m.end, nil
	default:
		f, err := m.frame(ctx, index)
		return f.End(), err
	}
}

func (m *member) frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	b, err := m.open()
	if err != nil {
		return eventlog.Frame{}, err
	}
	return b.Frame(ctx, index)
}

// open remembers damage, since a search steps over a damaged bundle frame by frame.
func (m *member) open() (*Bundle, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bundle == nil && m.damage == nil {
		var err error
		m.bundle, err = Open(m.path)
		m.damage = eventlog.AsDamage(err)
		if m.damage == nil {
			return m.bundle, err
		}
	}
	if m.damage != nil {
		return nil, eventlog.Damaged(m.damage.Frame, "%s: %s", m.path, m.damage.Cause)
	}
	return m.bundle, nil
}

func (m *member) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bundle == nil {
		return nil
	}
	return m.bundle.Close()
}

// Bounds implements eventlog.Log.
func (f *Folder) Bounds(ctx context.Context) (eventlog.Bounds, error) {
	ordered, err := f.refresh(ctx)
	if err != nil || len(ordered) == 0 {
		return eventlog.Bounds{First: 1}, err
	}
	end := ordered[len(ordered)-1].end
	bounds := eventlog.Bounds{First: ordered[0].start.Frame + 1, Last: end.Frame, Head: end}
	for _, m := range ordered {
		bounds.Bytes += m.bytes
	}
	return bounds, nil
}

// Frame implements eventlog.Log.
func (f *Folder) Frame(ctx context.Context, index uint64) (eventlog.Frame, error) {
	f.mu.Lock()
	ordered := f.ordered
	f.mu.Unlock()
	i, _ := slices.BinarySearchFunc(ordered, index, func(m *member, index uint64) int { return cmp.Compare(m.end.Frame, index) })
	switch {
	case i == len(ordered):
		return eventlog.Frame{}, eventlog.Damaged(index, "the bundles in %s end before it", f.dir)
	case i > 0 && index <= ordered[i].start.Frame:
		before, after := ordered[i-1], ordered[i]
		cause := fmt.Sprintf("no bundle holds events %d to %d, between %s and %s", before.end.Seq+1, after.start.Seq, before.path, after.path)
		return eventlog.Frame{}, &eventlog.Damage{Frame: index, Cause: cause, Hint: "Put the missing bundle back, or move the bundles on each side to a folder of their own."}
	}
	return ordered[i].frame(ctx, index)
}

// Frames implements eventlog.Log.
func (f *Folder) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	return eventlog.EachFrame(ctx, f, first, last)
}

// Blobs implements eventlog.Log.
func (f *Folder) Blobs(context.Context) ([]eventlog.BlobInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	blobs := make([]eventlog.BlobInfo, 0, len(f.blobs))
	for _, name := range slices.Sorted(maps.Keys(f.blobs)) {
		blobs = append(blobs, eventlog.BlobInfo{Name: name, Size: f.blobs[name].blobs[name].size})
	}
	return blobs, nil
}

// Blob implements eventlog.Log. It does not read the rest of the bundle, so it relies on the checksum within each blob.
func (f *Folder) Blob(_ context.Context, name string) ([]byte, error) {
	f.mu.Lock()
	m := f.blobs[name]
	f.mu.Unlock()
	if m == nil {
		return nil, errors.Wrapf(eventlog.ErrNoBlob, "%s", name)
	}
	file, err := os.Open(m.path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer file.Close()
	return readExtent(file, m.blobs[name])
}

// Close closes the bundles.
func (f *Folder) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.members {
		err = errors.CombineErrors(err, m.close())
	}
	return err
}
