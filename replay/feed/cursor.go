package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

const (
	cursorVersion = 1
	// maxCursorSize keeps a wrong path, such as that of the feed's own output, from being read whole.
	maxCursorSize = 4096

	startAfresh = "To start afresh, remove the cursor file; --with-state then begins with the objects as they stood."
)

// cursor is how far a feed has come.
type cursor struct {
	Version  int    `json:"berthCursor"`
	Cluster  string `json:"cluster"`
	Sequence uint64 `json:"sequence"` // the last event that is done with
	Hash     string `json:"hash"`     // of that event's frame
	// StateDue says that the objects as they stood after that event are still to be written.
	StateDue bool `json:"stateDue"`
	// Checksum catches a changed number, which could otherwise skip events within a frame.
	Checksum string `json:"checksum"`
}

func (c cursor) checksum() string {
	return fmt.Sprintf("crc32:%08x", crc32.ChecksumIEEE(fmt.Appendln(nil, c.Version, c.Cluster, c.Sequence, c.Hash, c.StateDue)))
}

func (c cursor) save(path string) error {
	c.Checksum = c.checksum()
	data, err := json.Marshal(c)
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.Wrap(durable.WriteBytes(path, append(data, '\n')), "saving the cursor")
}

// loadCursor returns nil if there is no such file.
func loadCursor(path string) (*cursor, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, errors.Wrap(err, "reading the cursor")
	case !info.Mode().IsRegular() || info.Size() > maxCursorSize:
		return nil, errors.WithHint(errors.Newf("%s is not a cursor file", path), "Give --cursor a file of its own, which need not exist yet.")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Wrap(err, "reading the cursor")
	}
	c, err := decodeCursor(path, data)
	if err != nil {
		return nil, errors.WithHint(errors.Wrapf(err, "the cursor %s is damaged", path), startAfresh)
	}
	return c, nil
}

func decodeCursor(path string, data []byte) (*cursor, error) {
	var found []cursor
	err := text.Documents(path, data, func(document text.Document) error {
		raw, err := document.JSON()
		if err != nil {
			return err
		}
		found = append(found, cursor{})
		return errors.WithStack(json.Unmarshal(raw, &found[len(found)-1]))
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, errors.New("it is empty")
	case len(found) > 1 || found[0].Version == 0:
		return nil, errors.New("it holds something else")
	case found[0].Version > cursorVersion:
		return nil, errors.Newf("it has version %d, which only a newer Berth reads", found[0].Version)
	case found[0].Checksum != found[0].checksum():
		return nil, errors.New("its checksum does not match")
	}
	return &found[0], nil
}

// cursorAt returns the cursor after an event that the log holds, or after which it begins.
func cursorAt(ctx context.Context, src *source.Source, seq uint64) (*cursor, error) {
	cluster, start, err := origin(ctx, src)
	if err != nil {
		return nil, err
	}
	var at eventlog.Position
	if seq == start {
		_, at, err = store.Oldest(ctx, src.Log)
	} else {
		var frame eventlog.Frame
		frame, err = eventlog.Locate(ctx, src.Log, seq)
		at = frame.End()
	}
	return &cursor{Version: cursorVersion, Cluster: cluster, Sequence: seq, Hash: at.Hash.String()}, err
}

// origin returns the cluster that a log belongs to, and the event after which the log begins.
func origin(ctx context.Context, src *source.Source) (cluster string, start uint64, err error) {
	starts, err := store.Starts(ctx, src.Log)
	if err != nil {
		return "", 0, err
	}
	head, err := store.HeadAt(ctx, src.Log, starts[0])
	if err == nil && starts[0] == 0 {
		head, err = store.StateAt(ctx, src.Log, 1)
	}
	if err != nil {
		return "", 0, err
	}
	if epoch, _ := head.Epoch(); epoch != nil {
		cluster = epoch.Cluster
	}
	return cluster, starts[0], nil
}

// check returns an error unless the log holds all that follows the cursor, on the chain that the cursor saw.
func (c cursor) check(ctx context.Context, src *source.Source, path string) error {
	held, err := src.Range(ctx)
	if err != nil {
		return err
	}
	cluster, start, err := origin(ctx, src)
	if err != nil {
		return err
	}
	refuse := func(format string, args ...any) error {
		return errors.WithHint(errors.Newf("the cursor %s %s", path, fmt.Sprintf(format, args...)), startAfresh)
	}
	switch {
	case c.Cluster != cluster:
		return refuse("is foreign: it belongs to another cluster, %q, and this log to %q", c.Cluster, cluster)
	case c.Sequence < start:
		return refuse("has expired: it is at event %d, and the log no longer holds the events from there to %d", c.Sequence, start)
	case c.Sequence > held.Newest.Seq:
		return refuse("is foreign: it is at event %d, and this log ends at %d, so the log was restored, cut short or replaced", c.Sequence, held.Newest.Seq)
	}
	logged, err := cursorAt(ctx, src, c.Sequence)
	if err == nil && logged.Hash != c.Hash {
		return refuse("is foreign: it saw event %d in a frame with the hash %.12s, and this log has %.12s there, so the log was restored, rewritten or replaced",
			c.Sequence, c.Hash, logged.Hash)
	}
	return err
}
