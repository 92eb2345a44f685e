package stream

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// bytesRead returns what the process has read so far, from the disk or from the kernel's cache.
func bytesRead(t *testing.T) (bytes int64) {
	data, err := os.ReadFile("/proc/self/io")
	check(t, err)
	_, err = fmt.Sscanf(string(data), "rchar: %d", &bytes)
	check(t, err)
	return bytes
}

func TestStartAfterAKillReadsNoMoreOfALongerLog(t *testing.T) {
	dir := t.TempDir()
	end := origin
	// Each step adds ten of the server's files.
	readByAStart := func() int64 {
		s := mustOpen(t, Options{Dir: dir})
		end = logtest.Append(t, s, logtest.Frames("a", end, 10*framesInAFile, largeEvent))
		image := crashed(t, dir)
		// The count is the whole process's, and an open log checks its older files in the background.
		check(t, s.Close())
		next := logtest.Frames("b", end, 1, 10)
		// The server reads its newest file again whenever the garbage collector has taken its copy.
		gcPercent := debug.SetGCPercent(-1)
		defer debug.SetGCPercent(gcPercent)
		before := bytesRead(t)
		restarted := mustOpen(t, Options{Dir: image})
		logtest.Append(t, restarted, next)
		read := bytesRead(t) - before
		logtest.WantEvents(t, restarted, origin, int(end.Seq)+1)
		check(t, restarted.Close())
		return read
	}
	short := readByAStart()
	long := readByAStart()
	t.Logf("the starts read %d and %d bytes", short, long)
	// The server also drops its copy of a file on a timer, so the counts may differ by a few files.
	if long-short > 4*framesInAFile*largeEvent {
		t.Errorf("a start read %d bytes of a log, and %d of one twice as long", short, long)
	}
}
