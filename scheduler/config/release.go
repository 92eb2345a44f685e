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

// NearestRelease returns the release of a version such as 1.35, 1.34+ or v1.35.2-gke.100.
// If this program lacks that release, it returns the nearest one, and known is false.
func NearestRelease(text string) (release string, known bool, err error) {
	parsed, err := version.ParseMajorMinor(text)
	if err != nil {
		return "", false, errors.Newf("%q is not a Kubernetes version, such as %s", text, NewestRelease())
	}
	switch {
	case slices.Contains(releases, parsed.String()):
		return parsed.String(), true, nil
	case parsed.LessThan(version.MustParseMajorMinor(OldestRelease())):
		return OldestRelease(), false, nil
	default:
		return NewestRelease(), false, nil
	}
}

// ParseRelease reads the value of --kubernetes. Unlike NearestRelease, it refuses a release that this program lacks.
func ParseRelease(text string) (string, error) {
	release, known, err := NearestRelease(text)
	if err == nil && !known {
		err = errors.Newf("this program has the rules of Kubernetes %s, and not those of %s", strings.Join(releases, ", "), text)
	}
	if err != nil {
		return "", errors.Wrap(err, "--kubernetes")
	}
	return release, nil
}

// reached reports whether a release is the milestone or a later one. An empty milestone is never reached.
func reached(release, milestone string) bool {
	if milestone == "" {
		return false
	}
	at := slices.Index(releases, milestone)
	if at < 0 {
		panic("a table names the release " + milestone + ", which is not among the releases")
	}
	return slices.Index(releases, release) >= at
}
