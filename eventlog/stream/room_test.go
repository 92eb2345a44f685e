package stream

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// roomAtStart starts a server as if its directory were on the given volume.
func roomAtStart(t *testing.T, d directory, v volume) eventlog.Room {
	t.Helper()
	check(t, os.MkdirAll(d.log(), 0o700))
	e := newEmbedded(d, 0, quiet)
	e.measure = func() (volume, error) { return v, nil }
	_, err := e.start(t.Context())
	check(t, err)
	defer e.stop()
	room, err := e.room()
	check(t, err)
	return room
}

func TestTheLimitOutlivesARestartOnAVolumeThatOthersFilled(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	d := directory(t.TempDir())
	for _, step := range []struct {
		name            string
		volume          volume
		limit, capacity int64 // in MiB
	}{
		{name: "the first start", volume: volume{total: 1000 * mib, free: 500 * mib}, limit: 400, capacity: 400},
		{name: "filled by others", volume: volume{total: 1000 * mib, free: 5 * mib}, limit: 400, capacity: 4},
		{name: "cleared", volume: volume{total: 1000 * mib, free: 900 * mib}, limit: 720, capacity: 720},
		{name: "filled again", volume: volume{total: 1000 * mib}, limit: 720, capacity: 0},
		{name: "a smaller volume", volume: volume{total: 100 * mib, free: 50 * mib}, limit: 80, capacity: 40},
	} {
		room := roomAtStart(t, d, step.volume)
		if room.Limit/mib != step.limit || room.Capacity/mib != step.capacity {
			t.Errorf("%s: the room is %+v, want a limit of %d MiB and a capacity of %d", step.name, room, step.limit, step.capacity)
		}
	}
}

func TestALogWithoutARecordedLimitKeepsItsSizeOnAFullVolume(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	d := directory(t.TempDir())
	check(t, os.MkdirAll(string(d.blobs()), 0o700))
	check(t, os.WriteFile(filepath.Join(string(d.blobs()), "old"), make([]byte, size), 0o600))
	if room := roomAtStart(t, d, volume{total: 100 * size}); room.Limit < 2*size {
		t.Errorf("the room is %+v, and the log holds %d bytes", room, size)
	}
}
