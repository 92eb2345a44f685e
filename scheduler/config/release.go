package config

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/util/version"
)

// releases are the Kubernetes releases whose rules this program has, oldest first and with no gap.
var releases = []string{"1.34", "1.35", "1.36", "1.37"}

// Releases returns the Kubernetes releases whose rules this program has, oldest first.
func Releases() []string { return slices.Clone(releases) }

// OldestRelease is the first of Releases.
func OldestRelease() string { return releases[0] }

// NewestRelease is the last of Releases.
func NewestRelease() string { return releases[len(releases)-1] }

// NearestRelease returns a version's release or, if this program lacks that, the nearest one that it has.
func NearestRelease(v *version.Version) string {
	nearest := OldestRelease()
	for _, release := range releases {
		if v.AtLeast(version.MustParseMajorMinor(release)) {
			nearest = release
		}
	}
	return nearest
}

// ParseRelease reads the value of --kubernetes, such as 1.35 or v1.35.2-gke.100. It refuses a release that this program lacks.
func ParseRelease(text string) (string, error) {
	v, err := version.ParseMajorMinor(text)
	if err != nil {
		return "", errors.Newf("--kubernetes: %q is not a Kubernetes version, such as %s", text, NewestRelease())
	}
	if !slices.Contains(releases, v.String()) {
		return "", errors.Newf("--kubernetes: this program has the rules of Kubernetes %s, and not those of %s", strings.Join(releases, ", "), text)
	}
	return v.String(), nil
}

// Reached reports whether a release is the milestone or a later one. An empty milestone is never reached.
func Reached(release, milestone string) bool {
	if milestone == "" {
		return false
	}
	at := slices.Index(releases, milestone)
	if at < 0 {
		panic("a table names the release " + milestone + ", which is not among the releases")
	}
	return slices.Index(releases, release) >= at
}
