package scheduler

import (
	"runtime/debug"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// Rules is the rules revision that a new Epoch records.
const Rules = config.Revision

// PeerVersion is the newest kube-scheduler whose answers this revision gives. config.Releases lists all the releases.
const PeerVersion = "1.37.2"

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
