package binder

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/berth-scheduler/berth/eventlog"
)

// The annotations that the binder writes.
const (
	// DecisionAnnotation is on every pod that Berth bound, as "<sequence>:<frame hash>".
	DecisionAnnotation = "berth/decision"
	// fenceAnnotation is written only to move an object's version.
	fenceAnnotation = "berth/withdrawn"
)

// Order is a decision that is in the log.
type Order struct {
	Seq   uint64
	Frame eventlog.Hash
	*eventlog.Decision

	Subject       *corev1.Pod   // trimmed, as the state has it; nil if it is no longer pending
	Evict         []*corev1.Pod // trimmed: the victims that nobody is deleting yet
	Profile       string
	VolumeTimeout time.Duration
	Inherited     bool   // an earlier writer may have carried out any part of it, or may yet
	Withdrawal    string // why it was taken back before it was handed over
}

func (o *Order) anchor() string { return fmt.Sprintf("%d:%s", o.Seq, o.Frame) }

// Extensions are an embedding program's plugins and the bind extender. They may do I/O, on any goroutine.
type Extensions interface {
	Reserve(ctx context.Context, pod *corev1.Pod, node string) error
	Unreserve(ctx context.Context, pod *corev1.Pod, node string)
	PreBind(ctx context.Context, pod *corev1.Pod, node string) error
	PostBind(ctx context.Context, pod *corev1.Pod, node string)

	// Binds reports whether an extender binds the pod. Bind asks for the default binding after all with fallBack.
	Binds(pod *corev1.Pod) bool
	Bind(ctx context.Context, pod *corev1.Pod, node string) (fallBack bool, err error)
}

// Options are what a Binder is handed.
type Options struct {
	Client     kubernetes.Interface
	Poster     Poster     // the default goes through Client
	Extensions Extensions // may be nil
	Identity   string     // the reporting instance of Events
	// Window is how many bindings and preemptions the core may be ahead by. The default is 256.
	Window int
	// Retrying, if set, hears of each request that got no definite answer.
	Retrying func(seq uint64, pod eventlog.Key, err error)
}
