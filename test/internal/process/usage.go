package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
)

// Linux reports CPU time in ticks of this length on every architecture.
const tick = 10 * time.Millisecond

// CPUTime is the user and system time that the running program has had so far. It needs Linux.
func (p *Process) CPUTime() (time.Duration, error) {
	stat, err := p.proc("stat")
	if err != nil {
		return 0, err
	}
	// The fields are counted from the end of the program's name, which may hold spaces.
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	user, err1 := strconv.Atoi(fields[11])
	system, err2 := strconv.Atoi(fields[12])
	return time.Duration(user+system) * tick, errors.Join(err1, err2)
}

// PeakRSS is the most memory, in bytes, that the running program has had resident. It needs Linux.
func (p *Process) PeakRSS() (int64, error) { return PeakRSS(p.PID()) }

// PeakRSS is the same for any process.
func PeakRSS(pid int) (int64, error) {
	status, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	if err != nil {
		return 0, errors.WithStack(err)
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	figure, _, _ := strings.Cut(rest, "kB")
	kib, err := strconv.ParseInt(strings.TrimSpace(figure), 10, 64)
	return kib << 10, errors.Wrapf(err, "reading the peak memory of process %d", pid)
}

// BytesRead is what the running program has read so far, from files, the kernel's cache and sockets. It needs Linux.
func (p *Process) BytesRead() (int64, error) {
	counters, err := p.proc("io")
	if err != nil {
		return 0, err
	}
	var bytes int64
	_, err = fmt.Sscanf(counters, "rchar: %d", &bytes)
	return bytes, errors.Wrapf(err, "reading how much %s has read", p.Name())
}

func (p *Process) proc(file string) (string, error) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(p.PID()) + "/" + file)
	return string(data), errors.Wrapf(err, "measuring %s", p.Name())
}
