package stream

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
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
// A fifth of what was free at the start stays for everything else. The limit rises when the volume is cleared
// or enlarged, but not as the log grows, or it would creep up to the whole volume.
func (e *embedded) updateLimit(server *natsServer) (eventlog.Room, error) {
	free, err := e.dir.free()
	if err != nil {
		return eventlog.Room{}, err
	}
	used := e.dir.used()
	room := max(used+free/5*4, 1)
	if e.limit == 0 {
		e.limit = room
	}
	e.limit = max(e.limit, (used+free)/5*4)
	if e.maxBytes > 0 {
		e.limit = min(e.limit, e.maxBytes)
	}
	return eventlog.Room{Limit: e.limit, Capacity: min(room, e.limit)}, server.setLimit(e.limit)
}
