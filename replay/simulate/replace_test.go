package simulate_test

import (
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/simulate"
)

// The urgent pod may join zone a only while no web pod is there. But each victim's replacement takes the zone's other node.
func TestAPreemptorThatChasesReplacementsComesToRest(t *testing.T) {
	const (
		class  = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}\n"
		urgent = "---\n{apiVersion: v1, kind: Pod, metadata: {name: urgent, labels: {app: web}}, spec: {priorityClassName: high, " +
			zoneSpread + " containers: [{name: c, resources: {requests: {cpu: 1}}}]}}\n"
	)
	c := newCluster(t, class+node("a1", 1)+node("a2", 1)+node("b1", 0)+workload("Deployment", "web", "replicas: 1,", ""))
	c.Decided = func(*eventlog.Decision) {
		if len(c.Removals()) > 10_000 {
			c.Fail(errors.New("the preemptions do not end"))
		}
	}
	c.apply(urgent)
	last := c.Removals()[len(c.Removals())-1]
	if last.Cause != simulate.CausePreempted || last.Lost == "" {
		t.Errorf("the last removal is %+v", last)
	}
}
