package tools

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// DownloadedRelease is the release of Kubernetes whose programs are fetched ready-made.
const DownloadedRelease = "1.34"

// builtVersions has one version of each later release, oldest first. They are built from source,
// because conda-forge lacks them.
var builtVersions = []string{"1.35.12", "1.36.8", "1.37.2"}

// releasedPrograms are the programs that differ by release. One etcd and one kubectl serve all releases.
var releasedPrograms = []string{"kube-apiserver", "kube-scheduler", "kube-controller-manager"}

// NewestRelease is the latest release of Kubernetes that the tests can run, such as "1.37".
func NewestRelease() string { return releaseOf(builtVersions[len(builtVersions)-1]) }

// DefaultRelease is the release for a test that asks for none. BERTH_CONTROL_PLANE sets it, to a release or to "newest".
func DefaultRelease() string {
	release := os.Getenv("BERTH_CONTROL_PLANE")
	if release == "newest" {
		return NewestRelease()
	}
	return cmp.Or(release, DownloadedRelease)
}

func builtVersion(release string) (version string, found bool) {
	i := slices.IndexFunc(builtVersions, func(version string) bool { return releaseOf(version) == release })
	if i < 0 {
		return "", false
	}
	return builtVersions[i], true
}

func releaseOf(version string) string { return version[:strings.LastIndex(version, ".")] }
