package stream

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// OutOfRoom reports whether an error says that a disk is full, or that a quota or a limit on the size of files is reached.
func OutOfRoom(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// checkRoom writes as much as the largest frame, and removes it. The free space that a volume reports takes no account of quotas.
func (d directory) checkRoom() error {
	path := filepath.Join(d.log(), "room-check")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(path)
	}()
	if _, err := file.Write(make([]byte, eventlog.MaxFrameSize)); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(file.Sync())
}

// used returns the size of the log's files.
func (d directory) used() (bytes int64) {
	// Retention may remove files while we count, so errors are passed over.
	_ = filepath.WalkDir(d.log(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// room returns the size that the log may reach.
func (e *embedded) room() (eventlog.Room, error) {
	e.limitMu.Lock()
	defer e.limitMu.Unlock()
	server := e.server.Load()
	if server == nil {
		return eventlog.Room{}, errServerDown
	}
	return e.updateLimit(server)
}

// updateLimit gives a server its limit, and returns it with the log's capacity, which is less if others
// have filled the volume. The caller holds limitMu.
//
// The limit is four fifths of the most room that the log has ever had. It rises when the volume is cleared or
// enlarged, and falls only with the volume's own size, so that others' files never make retention remove history.
func (e *embedded) updateLimit(server *natsServer) (eventlog.Room, error) {
	v, err := e.measure()
	if err != nil {
		return eventlog.Room{}, err
	}
	used := e.dir.used()
	capacity := max(used+v.free/5*4, 1)
	if e.limit == 0 {
		e.savedLimit = e.dir.readLimit()
		// Without a record, the log's size tells something: retention has kept it within half of its limit.
		e.limit = cmp.Or(e.savedLimit, max(capacity, 2*used))
	}
	e.limit = max(e.limit, (used+v.free)/5*4)
	e.limit = min(e.limit, max(v.total/5*4, 1))
	e.saveLimit()

	limit := e.limit
	if e.maxBytes > 0 {
		limit = min(limit, e.maxBytes)
	}
	return eventlog.Room{Limit: limit, Capacity: min(capacity, limit)}, server.setLimit(limit)
}

// saveLimit records the limit for the next start. A failure, as on a full disk, stops nothing, and the next call tries again.
func (e *embedded) saveLimit() {
	if e.limit == e.savedLimit {
		return
	}
	if err := durable.WriteBytes(e.dir.limitFile(), fmt.Appendln(nil, e.limit)); err != nil {
		e.logger.Debug("cannot record the log's limit", "err", err.Error())
		return
	}
	e.savedLimit = e.limit
}

func (d directory) limitFile() string { return filepath.Join(d.log(), "limit") }

// readLimit returns 0 if there is no record that can be read.
func (d directory) readLimit() int64 {
	text, _ := os.ReadFile(d.limitFile()) // without a file, there is no number to parse
	limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return 0
	}
	return max(limit, 0)
}
