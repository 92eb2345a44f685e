package powerloss

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// Kind is a kind of operation that changes the disk.
type Kind string

// The kinds of operation. Write includes a change of size.
const (
	Create Kind = "create"
	Write  Kind = "write"
	Sync   Kind = "sync"
	Rename Kind = "rename"
	Remove Kind = "remove"
)

// Op is an operation that a program has asked for. Its path is relative to Disk.Dir.
type Op struct {
	Kind Kind
	Path string
}

// Disk is a mounted file system that can lose its power.
type Disk struct {
	// Dir is where it is mounted.
	Dir string

	t      testing.TB
	server *fuse.Server

	mu          sync.Mutex
	root        *file
	stopped     bool
	stopBefore  func(Op) bool
	ignoresSync func(path string) bool
}

// Mount returns an empty disk, which is unmounted at the end of the test. It needs /dev/fuse, and root or fusermount3.
func Mount(t testing.TB) *Disk {
	t.Helper()
	// Not t.TempDir, whose name can be too long for a socket.
	dir, err := os.MkdirTemp("", "berth-power-")
	if err != nil {
		t.Fatal(err)
	}
	d := &Disk{Dir: dir, t: t, root: newFile(syscall.S_IFDIR | 0o700)}
	t.Cleanup(d.unmount)
	d.mount()
	return d
}

func (d *Disk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *Disk) mount() {
	d.t.Helper()
	d.must(os.MkdirAll(d.Dir, 0o700))
	// Every change goes through the kernel, so what it remembers is never out of date.
	remember := time.Hour
	root := &node{disk: d, file: d.root}
	server, err := fs.Mount(d.Dir, root, &fs.Options{
		MountOptions: fuse.MountOptions{Name: "powerloss", DirectMount: true, DisableXAttrs: true},
		EntryTimeout: &remember,
		AttrTimeout:  &remember,
		UID:          uint32(os.Getuid()),
		GID:          uint32(os.Getgid()),
		OnAdd:        root.addChildren,
	})
	d.must(errors.Wrap(err, "mounting a FUSE file system, which needs /dev/fuse, and root or fusermount3"))
	d.server = server
}

// unmount also removes the mount point, and does so while Unmount waits. A mount namespace that was made
// meanwhile has a copy of the mount, for which Unmount would wait too, and the removal releases that copy.
func (d *Disk) unmount() {
	d.t.Helper()
	server := d.server
	d.server = nil
	unmounted := make(chan error, 1)
	if server == nil {
		unmounted <- nil
	} else {
		go func() { unmounted <- server.Unmount() }()
	}
	for {
		select {
		case err := <-unmounted:
			_ = syscall.Rmdir(d.Dir)
			d.must(err)
			return
		case <-time.After(10 * time.Millisecond):
			_ = syscall.Rmdir(d.Dir) // which fails for as long as it is mounted here
		}
	}
}

// IgnoreSyncs makes an fsync of the paths that match succeed and do nothing, as if the program had left it out.
func (d *Disk) IgnoreSyncs(matches func(path string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ignoresSync = matches
}

// StopBefore shows each operation to due before it takes effect. Once due returns true, that operation and all later
// ones fail, until LosePower or Resume. If due kills the program before it returns, the program never sees them fail.
func (d *Disk) StopBefore(due func(Op) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopBefore = due
}

// Stopped reports whether the moment that StopBefore waits for has come.
func (d *Disk) Stopped() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stopped
}

// LosePower discards what was not synced, and brings the disk back. Each unsynced sector, size and
// directory entry survives by itself, with the given chance. No process may have a file open.
func (d *Disk) LosePower(dice *rand.Rand, chance float64) {
	d.t.Helper()
	d.remount(func() {
		d.root.losePower(func() bool { return dice.Float64() < chance })
	})
}

// Resume brings the disk back as a killed process leaves it: what was not synced is still there, and still not synced.
func (d *Disk) Resume() {
	d.t.Helper()
	d.remount(func() {})
}

// remount empties the kernel's caches.
func (d *Disk) remount(between func()) {
	d.t.Helper()
	d.unmount()
	d.mu.Lock()
	between()
	d.stopped = false
	d.stopBefore = nil
	d.mu.Unlock()
	d.mount()
}

// CopyTo writes the files and directories, as programs see them now, into an ordinary directory.
func (d *Disk) CopyTo(dir string) {
	d.t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.must(copyTo(dir, d.root))
}

func copyTo(path string, f *file) error {
	switch f.mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		return errors.WithStack(os.WriteFile(path, f.visible.data, 0o600))
	case syscall.S_IFDIR:
		if err := os.MkdirAll(path, 0o700); err != nil {
			return errors.WithStack(err)
		}
		for name, child := range f.visible.entries {
			if err := copyTo(filepath.Join(path, name), child); err != nil {
				return err
			}
		}
	}
	return nil
}

// perform carries an operation out, unless the disk has stopped or stops for it.
func (d *Disk) perform(op Op, effect func()) syscall.Errno {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.stopped && d.stopBefore != nil {
		d.stopped = d.stopBefore(op)
	}
	if d.stopped {
		return syscall.EIO
	}
	if op.Kind == Sync && d.ignoresSync != nil && d.ignoresSync(op.Path) {
		return fs.OK
	}
	effect()
	return fs.OK
}
