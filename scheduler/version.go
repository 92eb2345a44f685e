package scheduler

import "runtime/debug"

// Rules is the rules revision. Once one is released, a change that alters any
// decision takes the next, and leaves the old behaviour reachable for old logs.
const Rules = 1

// PeerVersion is the kube-scheduler whose answers this revision gives.
const PeerVersion = "1.34.3"

const module = "github.com/berth-scheduler/berth"

// Version returns the version of Berth in this program, as the Go toolchain recorded it.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && m.Version != "" {
			return m.Version
		}
	}
	return "(devel)"
}
