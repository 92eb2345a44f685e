package chaos

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/errors"
	"golang.org/x/sys/unix"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestAFullDisk(t *testing.T) {
	disk, err := os.MkdirTemp("", "berth-disk-")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(disk)) })
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=32m"); errors.IsAny(err, unix.EPERM, unix.EACCES) {
		t.Skip("this user may not mount a tmpfs; TestFilesThatCannotGrow covers failing writes")
	} else {
		must(t, err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(disk, 0)) })
	ballast := filepath.Join(disk, "ballast")
	outlast(t, filepath.Join(disk, "data"), func(*cluster.Berth) (free func()) {
		if err := os.WriteFile(ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return func() { must(t, os.Remove(ballast)) }
	})
}

// A limit on the size of files needs no privilege. Like a full disk, it lets a part of the last write through.
func TestFilesThatCannotGrow(t *testing.T) {
	outlast(t, "", func(b *cluster.Berth) (free func()) {
		block, err := os.Stat(lastBlock(t, b))
		must(t, err)
		var usual unix.Rlimit
		must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, nil, &usual))
		must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(block.Size()) + 5000, Max: usual.Max}, nil))
		return func() {
			if b.Running() {
				must(t, unix.Prlimit(b.PID(), unix.RLIMIT_FSIZE, &usual, nil))
			}
		}
	})
}

// outlast has Berth run out of room. Once there is room again it must go on with no repair,
// and with no help but the restart that a kubelet gives to a process whose /livez fails.
func outlast(t *testing.T, dir string, fill func(*cluster.Berth) (free func())) {
	c := cluster.New(t)
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{DataDir: dir})
	for range rounds(1, 5) {
		l.lap()
		free := fill(b)
		c.Eventually(func() error {
			if _, err := get(t, b, "/readyz"); err == nil {
				return errors.New("berth cannot write its log, and says that it is ready")
			}
			return nil
		})
		free()
		recovered := l.advanced(3 * backlog)
		c.Eventually(func() error {
			if _, err := get(t, b, "/livez"); err != nil {
				t.Logf("restarting: %v", err)
				b.Kill()
				b.Start()
			}
			return recovered()
		})
	}
	l.audit(b.Log)
}
