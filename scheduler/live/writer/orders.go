package writer

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/binder"
)

const (
	// Once contestedAfter decisions for a pod have ended because it had changed, its next one is bound by UID alone. A
	// webhook that relabels the pod during each binding would otherwise keep it pending for ever.
	contestedAfter = 2
	// conflictedPods is how many pods' conflicts are remembered.
	conflictedPods = 16384
)

// resumeOpenDecisions finishes what earlier writers left open: as logged, unless it is withdrawn first.
// The orders and their withdrawals share one ack, so none is started in between.
func (w *Writer) resumeOpenDecisions() {
	var run []*projector.Open
	for _, open := range w.state.OpenDecisions() {
		if len(run) > 0 && open.Run != run[0].Run {
			w.resumeRun(run)
			run = nil
		}
		switch {
		case open.Result != 0:
		case open.Run != 0:
			run = append(run, open)
		default:
			w.submitAfterAck(w.orderOf(open, true))
		}
	}
	w.resumeRun(run)
	w.withdraw(w.options.Now())
	for _, group := range w.state.Groups() {
		w.groupChanged(group.Key)
	}
	for _, pause := range w.state.Pauses() {
		w.reportPause(pause.Namespace)
	}
}

func (w *Writer) orderOf(open *projector.Open, inherited bool) binder.Order {
	order := binder.Order{Seq: open.Seq, Frame: w.options.Frames[open.Seq], Decision: open.Decision, Inherited: inherited, ByUID: open.ByUID}
	conflicts, _ := w.conflicts.Get(open.Pod)
	order.Contested = conflicts >= contestedAfter
	profile := &w.core.Config().Profiles[0]
	if pod := w.state.PodOf(open.Pod); pod != nil {
		order.LoggedVersion = pod.Version
		if pod.Value.Spec.NodeName == "" {
			order.Subject = pod.Value
		}
		profile = cmp.Or(w.core.Config().Profile(pod.Value.Spec.SchedulerName), profile)
	}
	order.Profile = profile.Name
	order.Behaviours = *w.core.Behaviours()
	order.VolumeTimeout = time.Duration(*profile.Args.VolumeBinding.BindTimeoutSeconds) * time.Second
	order.DeviceTimeout = ptr.Deref(profile.Args.DynamicResources.BindingTimeout, metav1.Duration{}).Duration
	if open.Withdrawn {
		order.Withdrawal = "the decision was withdrawn"
	}
	for _, victim := range open.Victims {
		if pod := w.state.Pod(victim.Key); pod != nil && pod.Eviction == open && !pod.Requeuing() {
			order.Evict = append(order.Evict, pod.Value)
		}
	}
	return order
}

// submitAfterAck hands an order to the binder after the ack.
func (w *Writer) submitAfterAck(order binder.Order) {
	if order.TakesWindow() {
		w.next.orders++
	}
	w.afterAck(func(a *Append) {
		if !order.Inherited {
			order.Frame = a.frameOf(order.Seq)
		}
		w.binder.Submit(order)
	})
	// An inherited binding may belong to a victim whose preemption has its outcome already.
	if order.Inherited && order.Action == eventlog.ActionBind {
		w.requeueAfterAck(order.Pod)
	}
	for _, victim := range order.Requeued {
		w.requeueAfterAck(victim)
	}
}

// requeueAfterAck has the binder give up a pod's binding, if a preemption has withdrawn that.
func (w *Writer) requeueAfterAck(ref eventlog.Ref) {
	pod := w.state.PodOf(ref)
	if pod == nil || !pod.Requeuing() || pod.Placement == nil {
		return
	}
	binding := pod.Placement.Seq
	by := binder.Preemption{Seq: pod.Eviction.Seq, Preemptor: pod.Eviction.Pod, Group: w.groupRef(w.core.GroupOf(pod.Eviction.Pod.Key))}
	w.afterAck(func(*Append) { w.binder.Requeue(binding, by) })
}

// withdraw logs each decision that the core takes back, and tells the binder once the log has it.
func (w *Writer) withdraw(now time.Time) {
	for w.err == nil {
		d := w.core.Withdrawal()
		if d == nil {
			return
		}
		w.emit(d)
		w.noteWithdrawal(d, now)
		w.next.urgent = true
		w.afterAck(func(*Append) { w.binder.Withdraw(d.Withdraws, d.Message) })
	}
}

// Finish takes a task back after its Run.
func (w *Writer) Finish(task *binder.Task) {
	outcome := w.binder.Finish(task, w.options.Now())
	w.logForBinder()
	if outcome == nil {
		// The task may have begun to wait for volumes that are ready already.
		w.volumesChanged = true
		return
	}
	w.emit(outcome)
	if task.HasReport() {
		w.afterAck(func(*Append) { w.binder.ReportGivenUp(task) })
	}
	order, _ := task.Order()
	w.noteFailure(order, outcome)
	switch {
	case outcome.Result == eventlog.ResultConflict:
		conflicts, _ := w.conflicts.Get(order.Pod)
		w.conflicts.Put(order.Pod, conflicts+1)
	case outcome.Result == eventlog.ResultDone && order.Action == eventlog.ActionBind:
		// A preemption that succeeds shows nothing about bindings, which are what most webhooks refuse.
		w.lift(order.Pod.Namespace)
	}
}

func (w *Writer) awaitsVolumes(key eventlog.Key) bool {
	pod := w.state.Pod(key)
	return pod != nil && pod.Placement != nil && len(pod.Placement.Volumes)+len(pod.Placement.Claims) > 0
}

// checkVolumes resumes the bindings whose volumes or devices are ready, or never will be.
func (w *Writer) checkVolumes() {
	if !w.volumesChanged {
		return
	}
	w.volumesChanged = false
	for _, task := range w.binder.AwaitingVolumes() {
		order, written := task.Order()
		ready, failure := w.core.VolumeProgress(order.Decision, written)
		if claims := task.AwaitedClaims(); len(claims) > 0 {
			ready = w.devicesSettled(claims, written)
		}
		switch pod := w.state.Pod(order.Pod.Key); {
		case pod == nil || pod.Placement == nil || pod.Placement.Seq != order.Seq:
			failure = "pod does not exist any more"
		case pod.Value.DeletionTimestamp != nil:
			failure = "pod is being deleted" // a finalizer may keep it for long, but it can never be bound
		}
		if ready || failure != "" {
			w.afterAck(func(*Append) { w.binder.Resume(order.Seq, failure) })
		}
	}
}
