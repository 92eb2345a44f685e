package incident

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

// Reasons returns the reasons in a pending pod's message, sorted. It drops the numbers of nodes, which differ
// with the moment at which each pod was tried. A message of another form is its own only reason.
func Reasons(message string) []string {
	parts := histogram.FindStringSubmatch(message)
	if parts == nil {
		return []string{message}
	}
	reasons := slices.DeleteFunc(nodeCount.Split(parts[1], -1), func(s string) bool { return s == "" })
	slices.Sort(reasons)
	return reasons
}

// reasonCache shortens messages. Thousands of pods have the same few.
type reasonCache map[string]string

// of says why the nodes that a pod is meant for refuse it. The largest count in a message is usually
// of nodes in other pools, so those reasons are given only if there are no others.
func (c reasonCache) of(message string) string {
	if c[message] == "" {
		reasons := Reasons(message)
		if telling := slices.DeleteFunc(slices.Clone(reasons), elsewhere.MatchString); len(telling) > 0 {
			reasons = telling
		}
		c[message] = brief(strings.ReplaceAll(strings.Join(reasons, ", "), "node(s)", "nodes"))
	}
	return c[message]
}
