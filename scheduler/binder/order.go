package binder

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// The annotations that the binder writes.
const (
	// DecisionAnnotation is on every pod that Berth bound, as "<sequence>:<frame hash>".
	DecisionAnnotation = "berth/decision"
	// fenceAnnotation is written only to move an object's version.
	fenceAnnotation = "berth/withdrawn"
)

// Order is a decision that the log has acknowledged, with all that is needed to carry it out.
type Order struct {
	Seq   uint64
	Frame eventlog.Hash // the hash of the frame that holds the decision
	*eventlog.Decision

	Subject       *corev1.Pod   // the trimmed pod, as the state has it; nil if it is no longer pending
	Evict         []*corev1.Pod // the trimmed victims that nobody is deleting yet
	Profile       string
	Behaviours    config.Behaviours // of the Epoch that carries it out
	VolumeTimeout time.Duration
	DeviceTimeout time.Duration // for binding conditions
	Withdrawal    string        // why the decision was withdrawn, if that was before it was submitted
	// Contested means that the pod's last decisions all ended because it had changed, so this one is bound by UID alone.
	Contested bool

	// Group is set if the decision is part of one for a group.
	Group GroupRef
	// AwaitsGang means that after PreBind the binding waits for the writer's word, which comes once the other members are ready too.
	AwaitsGang bool
	// OutsideWindow means that the order does not count towards the window.
	OutsideWindow bool

	// Inherited means that an earlier writer may have carried out any part of it, or may yet.
	Inherited bool
	// LoggedVersion is the pod's last version in the log at the takeover. No earlier writer's binding carries a later one.
	LoggedVersion uint64
	// ByUID means that an earlier writer may have sent a binding without a version.
	ByUID bool
}

// anchor is the value of DecisionAnnotation, which ties the pod to its place in the log.
func (o *Order) anchor() string { return fmt.Sprintf("%d:%s", o.Seq, o.Frame) }

// TakesWindow reports whether the order counts towards the window when it is submitted.
func (o *Order) TakesWindow() bool { return o.takesRoom() && !o.OutsideWindow }

func (o *Order) takesRoom() bool {
	return o.Action == eventlog.ActionBind || o.Action == eventlog.ActionPreempt
}

// Extensions are an embedding program's plugins and the bind extender. They may do I/O, on any goroutine.
type Extensions interface {
	Reserve(ctx context.Context, pod *corev1.Pod, node string) error
	Unreserve(ctx context.Context, pod *corev1.Pod, node string)
	PreBind(ctx context.Context, pod *corev1.Pod, node string) error
	PostBind(ctx context.Context, pod *corev1.Pod, node string)

	// Binds reports whether an extender binds the pod.
	Binds(pod *corev1.Pod) bool
	Bind(ctx context.Context, pod *corev1.Pod, node string) (ExtenderReply, error)
}

// ExtenderReply says what a call to the bind extender leaves to do. It is valid even if the call failed.
type ExtenderReply struct {
	FallBack   bool // it asks for the default binding after all
	Unanswered bool // the request may have reached the extender, which may yet bind the pod
}

// Options configure a Binder.
type Options struct {
	Client     kubernetes.Interface
	Poster     Poster       // the default goes through Client
	PatchGroup GroupPatcher // without it, no group's status is written
	Extensions Extensions   // may be nil
	Identity   string       // the reporting instance of Events
	// Window is how many bindings and preemptions the core may be ahead by. The default is 256.
	Window int
	// Retrying, if set, is called for each request that got no definite answer.
	Retrying func(seq uint64, pod eventlog.Key, err error)
	// Refused, if set, is called for each write that an admission webhook or policy refused.
	Refused func(webhook string)
	// These two, if set, are called on any goroutine: for each request to create a claim, and for each driver at the end of a wait for devices.
	ClaimCreated   func(ok bool)
	DevicesAwaited func(profile, driver, result string, waited time.Duration)
}
