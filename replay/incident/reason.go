package incident

import (
	"strings"

	"github.com/berth-scheduler/berth/replay/census"
)

// reasonCache shortens messages. Thousands of pods have the same few.
type reasonCache map[string]string

// of says why the nodes that a pod is meant for refuse it.
func (c reasonCache) of(message string) string {
	if c[message] == "" {
		reasons := census.OwnReasons(message)
		c[message] = brief(strings.ReplaceAll(strings.Join(reasons, ", "), "node(s)", "nodes"))
	}
	return c[message]
}
