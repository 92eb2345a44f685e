package simulate

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
)

// TakeOver goes on from a core that has followed a log. Unlike NewScratch it leaves
// the extenders configured, so the caller takes the steps and answers their questions.
func TakeOver(core *scheduler.Core, registry scheduler.Registry) *Scratch {
	return &Scratch{Now: core.State().Time(), core: core, state: core.State(), trimmer: trim.NewTrimmer(registry.Annotations())}
}

// Land is CarryOut, also for a binding that succeeded and whose writes have not been observed yet.
func (s *Scratch) Land(open *projector.Open) {
	if open.Result == 0 {
		s.CarryOut(open.Seq)
		return
	}
	if open.Result != eventlog.ResultDone || open.Action != eventlog.ActionBind {
		return
	}
	for _, choice := range open.Claims {
		s.settleClaim(choice, open)
	}
	if pod := s.state.Pod(open.Pod.Key); pod != nil && pod.Placement == open {
		s.bindPod(pod, open.Node)
	}
}

// Remove deletes a pod, if it exists, and frees the devices that only it used.
func (s *Scratch) Remove(pod eventlog.Ref) { s.evict(pod) }

// Fail stops the Scratch with a caller's error, and reports whether there was one.
func (s *Scratch) Fail(err error) bool {
	s.fail(err)
	return err != nil
}
