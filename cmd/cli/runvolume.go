package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/prometheus/procfs"

	"github.com/berth-scheduler/berth/eventlog/stream"
)

// requireVolumeVariable is set by the image.
const requireVolumeVariable = "BERTH_REQUIRE_VOLUME"

// checkVolume refuses to keep the log in a container's own file system, which a kubelet discards at each restart.
// Berth would then start on an empty log, and nothing would show that there had been another.
func checkVolume(storage stream.Options) error {
	if os.Getenv(requireVolumeVariable) != "true" || storage.Remote.URL != "" {
		return nil
	}
	dir, err := filepath.Abs(storage.Dir)
	if err != nil {
		return errors.Wrap(err, "--data-dir")
	}
	mounts, err := procfs.GetMounts()
	if err != nil {
		return errors.Wrapf(err, "finding the volume of %s, since %s is set", dir, requireVolumeVariable)
	}
	for _, mount := range mounts {
		if mount.MountPoint != "/" && strings.HasPrefix(dir+"/", mount.MountPoint+"/") {
			return nil
		}
	}
	return errors.WithHintf(errors.Newf("the data directory %s is on no volume, so the log would be lost with this container", dir),
		"Mount a volume there or above it, or give --nats-url. For a log that may be lost, set %s=false.", requireVolumeVariable)
}
