package census

import (
	"regexp"
	"slices"
	"strings"
)

var (
	histogram = regexp.MustCompile(`(?s)^0/\d+ nodes are available: (.*?)\.(?: preemption: .*)?$`)
	nodeCount = regexp.MustCompile(`(?:^|, )\d+ `)
	// elsewhere matches the reasons of the nodes that a pod is not meant for, or that take no pods at all.
	elsewhere = regexp.MustCompile(`had untolerated taint|were unschedulable|didn't match Pod's node affinity|didn't satisfy plugin|didn't match the requested node name`)
)

// reasonsIn returns the reasons in a pending pod's message, sorted. It drops the numbers of nodes, which differ
// with the moment at which each pod was tried. A message of another form is its own only reason.
func reasonsIn(message string) []string {
	parts := histogram.FindStringSubmatch(message)
	if parts == nil {
		return []string{message}
	}
	reasons := slices.DeleteFunc(nodeCount.Split(parts[1], -1), func(s string) bool { return s == "" })
	slices.Sort(reasons)
	return reasons
}

// OwnReasons says why the nodes that a pod is meant for refuse it. The largest count in a message is usually
// of nodes in other pools, so those reasons are given only if there are no others.
func OwnReasons(message string) []string {
	reasons := reasonsIn(message)
	if own := slices.DeleteFunc(slices.Clone(reasons), elsewhere.MatchString); len(own) > 0 {
		return own
	}
	return reasons
}

// Gist is equal for the Reason of pods that wait for the same things.
func Gist(reason string) string {
	if strings.HasPrefix(reason, noAttempt) {
		return noAttempt
	}
	return strings.Join(reasonsIn(reason), " · ")
}
