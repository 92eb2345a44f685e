package scheduler

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// gate runs the PreEnqueue plugins. It returns what keeps a pod from being
// tried at all, or "", and the plugin to ask which changes may open the gate.
func (c *Core) gate(pod *cluster.Pod) (string, framework.Waker) {
	// A gate may be the very plugin that had the pod set aside. The attempt will refuse the pod without running any.
	if c.state.SetAside(pod.Key) != nil {
		return "", nil
	}
	for _, gate := range c.profileOf(pod).gates {
		if reason := gate.plugin.Gate(framework.Input{Cluster: c.cluster, Pod: pod}); reason != "" {
			return reason, gate.waker
		}
	}
	return "", nil
}

// Gate returns what keeps a pending pod from being tried, or "".
func (c *Core) Gate(key eventlog.Key) (reason string) {
	if pod := c.layout().Pod(key); pod != nil {
		reason, _ = c.gate(pod)
	}
	return reason
}

// Readiness says whether a pod is one that the scheduler should be placing.
type Readiness uint8

// The degrees of readiness.
const (
	NotReady   Readiness = iota // bound, gone, gated, being deleted, or another scheduler's
	Ready                       // nothing keeps it from being tried
	ReadyToAsk                  // ready, but it may be waiting for the device allocator, which the log does not show
)

// Readiness returns a pod's readiness. Verification uses it to notice a pod that was passed over.
func (c *Core) Readiness(key eventlog.Key) Readiness {
	if !c.isPending(key) || c.state.Pod(key).Terminating() || c.Gate(key) != "" {
		return NotReady
	}
	pod := c.layout().Pod(key)
	switch {
	case !c.serves(pod):
		return NotReady
	case c.cluster.MayNeedDevices(pod):
		return ReadyToAsk
	default:
		return Ready
	}
}
