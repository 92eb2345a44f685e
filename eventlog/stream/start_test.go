package stream

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

// One of the server's files holds this many frames with an event of this size.
const framesInAFile, largeEvent = 16, 500_000

func serverFile(dir, name string) string {
	return filepath.Join(directory(dir).blocks().MessageDir(), name)
}

func mustReadFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// breakLength makes the record that holds a frame claim to be longer than its file, which is what makes the server cut a file.
func breakLength(t *testing.T, path string, frames []eventlog.Frame, index uint64) {
	t.Helper()
	data := mustReadFile(t, path)
	previous := frames[index-2].Data
	const checksum = 8
	record := bytes.Index(data, previous) + len(previous) + checksum
	data[record+3] ^= 0x10
	check(t, os.WriteFile(path, data, 0o600))
}

func TestDamageToAFileThatAStartDoesNotRead(t *testing.T) {
	dir := t.TempDir()
	frames := logtest.Frames("a", origin, (filesCheckedAtStart+3)*framesInAFile+1, largeEvent)
	end := logtest.Append(t, mustOpen(t, Options{Dir: dir}), frames)
	dir = crashed(t, dir)
	const lost = framesInAFile + 5
	file := serverFile(dir, "2.blk")
	breakLength(t, file, frames, lost)
	evidence := mustReadFile(t, file)

	s := mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("b", end, 1, 10))
	s.server.checkOlderFiles(t.Context(), 0)
	logtest.WantDamage(t, s.Damage(), lost)
	wantError(t, s.Damage(), file)

	for _, log := range []eventlog.Log{s, mustRead(t, dir)} {
		_, err := logtest.Read(t, log, origin)
		logtest.WantDamage(t, err, lost)
		_, err = log.Frame(t.Context(), lost)
		logtest.WantDamage(t, err, lost)
		logtest.WantEvents(t, log, frames[lost-1].End(), len(frames)-lost+1)
	}
	logtest.WantDamage(t, s.Purge(t.Context(), lost-2), 0)
	if !bytes.Equal(mustReadFile(t, file), evidence) {
		t.Error("the damaged file was changed")
	}

	// Retention removes the whole file in the end, and the log is sound again.
	const first = 2*framesInAFile + 3
	check(t, s.Purge(t.Context(), first))
	check(t, s.Damage())
	s.server.checkOlderFiles(t.Context(), 0)
	check(t, s.Damage())
	logtest.WantEvents(t, s, frames[first-2].End(), len(frames)-first+2)
}

// After a power cut the head may lag, so it does not show that the frames behind a damaged record were acknowledged.
func TestDamageBeyondTheHeadIsNotTakenForATornWrite(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 6, 100)
	logtest.Append(t, s, frames[:2])
	lagging := s.currentHead()
	logtest.Append(t, s, frames[2:])
	dir = crashed(t, dir)
	check(t, os.WriteFile(directory(dir).head(), lagging.encode(), 0o600))
	breakLength(t, serverFile(dir, "1.blk"), frames, 4)

	_, err := Open(t.Context(), Options{Dir: dir, Logger: quiet})
	logtest.WantDamage(t, err, 4)
}

// Whatever has become of the server's index, the server is given one that it accepts, and that agrees with the files.
func TestStartWithAnyIndex(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 4*framesInAFile+3, largeEvent)
	logtest.Append(t, s, frames[:3*framesInAFile+1])
	// A purge makes the server write its index, and leaves tombstones in the newest file.
	check(t, s.Purge(t.Context(), 3))
	end := logtest.Append(t, s, frames[3*framesInAFile+1:])
	if known := len(mustReadFile(t, serverFile(dir, "index.db"))); known == 0 {
		t.Fatal("the server has written no index")
	}

	for name, harm := range map[string]func(path string) error{
		"out of date": func(string) error { return nil },
		"missing":     os.Remove,
		"torn":        func(path string) error { return os.Truncate(path, 40) },
	} {
		t.Run(name, func(t *testing.T) {
			image := crashed(t, dir)
			check(t, harm(serverFile(image, "index.db")))
			var said lockedBuffer
			restarted := mustOpen(t, Options{Dir: image, Logger: said.logger()})
			logtest.Append(t, restarted, logtest.Frames("b", end, 1, 10))
			if _, err := restarted.Frame(t.Context(), 2); !errors.Is(err, eventlog.ErrPurged) {
				t.Errorf("a purged frame: %v", err)
			}
			// Here the server itself reads each file, and compares it with the index.
			for _, f := range frames[2:] {
				stored, err := restarted.fetch(t.Context(), f.Index)
				check(t, err)
				if stored.Hash != f.Hash {
					t.Fatalf("frame %d differs", f.Index)
				}
			}
			const first = 2*framesInAFile + 2
			check(t, restarted.Purge(t.Context(), first))
			logtest.WantEvents(t, restarted, frames[first-2].End(), len(frames)-first+2)
			if said.String() != "" {
				t.Errorf("the server complained: %s", said.String())
			}
		})
	}
}

// The files that a purge was removing when the process ended do not stay for ever.
func TestStartFinishesAPurge(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	frames := logtest.Frames("a", origin, 2*framesInAFile+3, largeEvent)
	logtest.Append(t, s, frames)
	const first = 2*framesInAFile + 2
	check(t, s.record(func(h *head) { h.first = first }))
	dir = crashed(t, dir)
	check(t, os.Remove(serverFile(dir, "2.blk")))

	restarted := mustOpen(t, Options{Dir: dir})
	logtest.WantEvents(t, restarted, frames[first-2].End(), 2)
	if exists(serverFile(dir, "1.blk")) {
		t.Error("a purged file is still there")
	}
}

// The server writes two files for a new stream, one after the other.
func TestStartAfterAKillWhileTheStreamIsCreated(t *testing.T) {
	dir := t.TempDir()
	mustOpen(t, Options{Dir: dir})
	dir = crashed(t, dir)
	check(t, os.Remove(directory(dir).head()))
	check(t, os.Remove(serverFile(dir, "../meta.sum")))
	end := origin
	for start := range 2 {
		s := mustOpen(t, Options{Dir: dir})
		end = logtest.Append(t, s, logtest.Frames(fmt.Sprint(start), end, 1, 10))
		check(t, s.Close())
	}
}

// lockedBuffer collects what the server's goroutines log.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
