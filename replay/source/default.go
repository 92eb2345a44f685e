package source

import (
	"os"
	"path/filepath"
)

const systemDataDir = "/var/lib/berth"

// DefaultDataDir returns $BERTH_DATA_DIR, else /var/lib/berth for root or in a pod, else berth in the XDG state directory.
func DefaultDataDir() string { return defaultDataDir(os.Getenv, os.Geteuid()) }

func defaultDataDir(getenv func(string) string, uid int) string {
	state, home := getenv("XDG_STATE_HOME"), getenv("HOME")
	switch {
	case getenv("BERTH_DATA_DIR") != "":
		return getenv("BERTH_DATA_DIR")
	case uid == 0 || getenv("KUBERNETES_SERVICE_HOST") != "":
		return systemDataDir
	case filepath.IsAbs(state):
		return filepath.Join(state, "berth")
	case home != "":
		return filepath.Join(home, ".local", "state", "berth")
	default:
		return systemDataDir
	}
}
