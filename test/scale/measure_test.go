package scale

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const mebibyte = 1 << 20

func TestMain(m *testing.M) { cluster.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bytesIn adds up the files under dir. One that retention removes meanwhile counts for nothing.
func bytesIn(t testing.TB, dir string) (total float64) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = os.Lstat(path)
		}
		if err == nil && info.Mode().IsRegular() {
			total += float64(info.Size())
		}
		if path != dir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return total
}

func residentBytes(t testing.TB, berth *cluster.Berth) float64 {
	t.Helper()
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", berth.PID()))
	must(t, err)
	var size, resident int
	_, err = fmt.Sscan(string(statm), &size, &resident)
	must(t, err)
	return float64(resident * os.Getpagesize())
}

func purges(berth *cluster.Berth) int {
	return strings.Count(berth.Output(), "retention removed history")
}

// verdict is what `berth verify` counted.
type verdict struct{ Events, Decisions int }

func verify(t testing.TB, from string) (v verdict) {
	t.Helper()
	result, err := process.Run(t.Context(), cluster.Build(t, "./cmd/berth"), "verify", "--from", from, "-o", "json")
	must(t, err)
	if result.Code != 0 {
		t.Fatalf("%s does not verify:\n%s%s", from, result.Stdout, result.Stderr)
	}
	must(t, json.Unmarshal([]byte(result.Stdout), &v))
	return v
}

// reportTimes gives the median and the worst.
func reportTimes(b *testing.B, name string, times []time.Duration) {
	b.Helper()
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds(), name+"-s")
	b.ReportMetric(times[len(times)-1].Seconds(), name+"-max-s")
	b.ReportMetric(0, "ns/op")
}
