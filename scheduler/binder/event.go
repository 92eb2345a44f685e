package binder

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// The API server's limits on an Event.
const (
	maxNote     = 1024
	maxInstance = 128
	maxNameStem = 230
)

type eventKind struct{ eventType, reason, action string }

var (
	scheduled        = &eventKind{eventType: corev1.EventTypeNormal, reason: "Scheduled", action: "Binding"}
	failedScheduling = &eventKind{eventType: corev1.EventTypeWarning, reason: "FailedScheduling", action: "Scheduling"}
	preempted        = &eventKind{eventType: corev1.EventTypeNormal, reason: "Preempted", action: "Preempting"}
)

// Notice is a Kubernetes Event that is yet to be sent.
type Notice struct {
	*eventKind
	pod       eventlog.Ref
	groupKind eventlog.Kind // set if pod is really a group
	related   *corev1.ObjectReference
	seq       uint64
	profile   string
	text      string
	time      time.Time
	reminder  bool // it repeats an earlier Event
	obstacle  bool // it may follow another Event of the same decision
}

// Deleting is the notice for a pending pod that is being deleted, and so is not tried.
func Deleting(pod eventlog.Ref, profile string) Notice {
	return Notice{eventKind: failedScheduling, pod: pod, profile: profile, text: "skip schedule deleting pod: " + pod.String()}
}

// StillPending repeats a pod's last FailedScheduling Event, which the API server keeps for only an hour.
func StillPending(pod eventlog.Ref, profile string, seq uint64, message string) Notice {
	return Notice{eventKind: failedScheduling, pod: pod, seq: seq, profile: profile, text: message, reminder: true}
}

// GroupWarning is a warning on a group's object.
func GroupWarning(group GroupRef, profile, reason, message string) Notice {
	kind := &eventKind{eventType: corev1.EventTypeWarning, reason: reason, action: "Scheduling"}
	return Notice{eventKind: kind, pod: group.ref(), groupKind: group.Kind, profile: profile, text: message, reminder: true, obstacle: true}
}

// IgnoredFields names the fields of a group that Berth does not honour. The Event is the same under every leader, so it is kept once.
func IgnoredFields(group GroupRef, profile, fields string) Notice {
	n := GroupWarning(group, profile, "FieldIgnored", "Berth does not honour "+fields+", and schedules the group as if that were not set")
	n.reminder = false
	return n
}

// addEvent notes an Event, which Finish queues.
func (t *Task) addEvent(pod eventlog.Ref, kind *eventKind, text string) {
	n := Notice{eventKind: kind, pod: pod, seq: t.order.Seq, profile: t.order.Profile, text: text}
	t.last.notices = append(t.last.notices, n)
}

// addObstacleEvent notes an Event that says what keeps the order from being carried out.
func (t *Task) addObstacleEvent(text string) {
	n := Notice{eventKind: failedScheduling, pod: t.pod, seq: t.order.Seq, profile: t.order.Profile, text: text, obstacle: true}
	t.last.notices = append(t.last.notices, n)
}

func (t *Task) sendEvent(ctx context.Context) {
	event := t.notice.event(t.options.Identity)
	t.finishOrRetry(t.write(ctx, func(ctx context.Context) error { return t.options.Poster.CreateEvent(ctx, event) }))
}

func (n *Notice) event(identity string) *eventsv1.Event {
	// The name is a hash of the Event's cause. So if a retry or a new leader sends it again, the API server keeps only one.
	hash := fnv.New64a()
	fmt.Fprint(hash, n.pod.UID, n.reason, n.seq)
	if n.reminder {
		fmt.Fprint(hash, n.time.Unix())
	}
	if n.obstacle {
		fmt.Fprint(hash, n.text)
	}
	stem := strings.TrimRight(truncate(n.pod.Name, maxNameStem), ".-")
	event := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: n.pod.Namespace, Name: stem + "." + strconv.FormatUint(hash.Sum64(), 16)},
		EventTime:  metav1.MicroTime{Time: n.time}, Type: n.eventType, Reason: n.reason, Action: n.action,
		ReportingController: n.profile, ReportingInstance: truncate(n.profile+"-"+identity, maxInstance),
		Regarding: *reference(cmp.Or(n.groupKind, eventlog.KindPod), n.pod), Related: n.related, Note: n.text,
	}
	var suffix string
	if n.seq != 0 {
		suffix = " (decision " + strconv.FormatUint(n.seq, 10) + ")"
	}
	if len(event.Note)+len(suffix) > maxNote {
		suffix = " ..." + suffix
	}
	event.Note = truncate(event.Note, maxNote-len(suffix)) + suffix
	return event
}

func reference(kind eventlog.Kind, object eventlog.Ref) *corev1.ObjectReference {
	version, name := kind.GroupVersionKind().ToAPIVersionAndKind()
	return &corev1.ObjectReference{APIVersion: version, Kind: name, Namespace: object.Namespace, Name: object.Name, UID: object.UID}
}

func truncate(s string, bytes int) string {
	if len(s) <= bytes {
		return s
	}
	return strings.ToValidUTF8(s[:bytes], "")
}
