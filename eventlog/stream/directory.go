package stream

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/eventlog/stream/internal/blocks"
)

// ErrInUse says that another process holds a data directory.
var ErrInUse = errors.New("in use by another berth")

// directory is the path of a data directory.
type directory string

func (d directory) lockFile() string   { return filepath.Join(string(d), "lock") }
func (d directory) log() string        { return filepath.Join(string(d), "log") }
func (d directory) head() string       { return filepath.Join(d.log(), "head") }
func (d directory) socket() string     { return filepath.Join(d.log(), "nats.sock") }
func (d directory) blobs() fileBlobs   { return fileBlobs(filepath.Join(d.log(), "snapshots")) }
func (d directory) remoteHead() string { return filepath.Join(string(d), "external-head") }

func (d directory) blocks() blocks.Store {
	return blocks.Store{Dir: d.log(), Stream: DefaultName, Subject: subjectOf(DefaultName)}
}

// IsDataDir reports whether a scheduler or a simulation has used the directory.
func IsDataDir(dir string) bool {
	d := directory(dir)
	return exists(d.head()) || exists(filepath.Join(d.log(), "jetstream")) || exists(d.remoteHead()) || exists(d.lockFile())
}

// HasLog reports whether a data directory holds an embedded server's log.
func HasLog(dir string) bool { return exists(directory(dir).log()) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// lock creates the directory and holds it until the file is closed. The server
// takes no lock of its own, and two of them on one directory lose frames.
func (d directory) lock() (*os.File, error) {
	const hint = "Give --data-dir a directory that this user can write."
	if err := durable.MkdirAll(string(d)); err != nil {
		return nil, errors.WithHint(errors.Wrap(err, "creating the data directory"), hint)
	}
	// A directory that holds others' files, or a volume owned by root, keeps its mode: all we put there is private.
	if entries, err := os.ReadDir(string(d)); err == nil && len(entries) == 0 {
		_ = os.Chmod(string(d), 0o700)
	}
	file, err := os.OpenFile(d.lockFile(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.WithHint(errors.Wrap(err, "locking the data directory"), hint)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Wrapf(err, "locking %s", file.Name())
		}
		pid, _ := os.ReadFile(file.Name())
		return nil, errors.WithHint(errors.Mark(
			errors.Newf("the data directory %s is in use by another berth (process %s)", d, strings.TrimSpace(string(pid))), ErrInUse),
			"Stop that process, or give this one its own --data-dir. Commands that only read work while it runs.")
	}
	// The process number only improves the message above.
	if file.Truncate(0) == nil {
		_, _ = file.WriteString(strconv.Itoa(os.Getpid()) + "\n")
	}
	return file, nil
}

// syncNames makes the names of the log's files durable, and those of the directories above them. The server syncs
// a file's content and not its name, so a power cut could take a whole file of acknowledged frames.
func (d directory) syncNames() error {
	dirs := []string{string(d.blobs()), string(d)}
	for dir := d.blocks().MessageDir(); dir != filepath.Clean(string(d)); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		// Before the first start, most of them are not there.
		if err := durable.Sync(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// volume is the size of a file system, and the bytes that are left on it.
type volume struct{ total, free int64 }

func (d directory) volume() (volume, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(string(d), &stat); err != nil {
		return volume{}, errors.Wrapf(err, "measuring the free space of %s", d)
	}
	return volume{total: int64(stat.Blocks * uint64(stat.Bsize)), free: int64(stat.Bavail * uint64(stat.Bsize))}, nil
}

// withSocketPath calls use with a name for the socket that fits a socket address, which holds about 100 bytes. A longer
// path is shortened through /proc, which needs no writable directory, or through a symbolic link where there is no /proc.
func (d directory) withSocketPath(use func(path string) error) error {
	const maxSocketPath = 100
	if len(d.socket()) <= maxSocketPath {
		return use(d.socket())
	}
	name := filepath.Base(d.socket())
	dir, err := os.Open(d.log())
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = dir.Close() }()
	if short := "/proc/self/fd/" + strconv.Itoa(int(dir.Fd())); exists(short) {
		return use(filepath.Join(short, name))
	}
	links, err := os.MkdirTemp("", "berth")
	if err != nil {
		return errors.WithStack(err)
	}
	defer func() { _ = os.RemoveAll(links) }()
	target, err := filepath.Abs(d.log())
	if err == nil {
		err = os.Symlink(target, filepath.Join(links, "d"))
	}
	if err != nil {
		return errors.WithStack(err)
	}
	return use(filepath.Join(links, "d", name))
}

// InProcessConn lets a NATS client connect through the directory's socket.
func (d directory) InProcessConn() (conn net.Conn, err error) {
	err = d.withSocketPath(func(path string) error {
		conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
		return errors.WithStack(err)
	})
	if err != nil {
		return nil, err
	}
	return conn, nil
}
