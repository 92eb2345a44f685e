package journal

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
)

// Flat repeats the main facts of an event at the top of its JSON, for tools that index no nested field.
type Flat struct {
	// These name the object that the event is about. For a decision that is its pod.
	Kind      eventlog.Kind `json:"kind,omitempty"`
	Namespace string        `json:"namespace,omitempty"`
	Name      string        `json:"name,omitempty"`
	UID       types.UID     `json:"uid,omitempty"`

	Op     eventlog.Op `json:"op,omitempty"`
	Author string      `json:"author,omitempty"` // only where the record proves one

	// Group is the namespace and name of the group of a GroupDecision, and of the Decisions that follow it.
	Group       string               `json:"group,omitempty"`
	GroupAction eventlog.GroupAction `json:"groupAction,omitempty"`

	Action  eventlog.Action `json:"action,omitempty"`
	Cause   eventlog.Cause  `json:"cause,omitempty"`
	Victims []string        `json:"victims,omitempty"`
	Message string          `json:"message,omitempty"`
	// DecisionSequence is a Decision's own number, and that of the decision which an Outcome or a Progress is for.
	DecisionSequence uint64             `json:"decisionSequence,omitempty"`
	Result           eventlog.Result    `json:"result,omitempty"`
	Agreement        eventlog.Agreement `json:"agreement,omitempty"`
}

func flatten(e eventlog.Event, a *about) Flat {
	flat := Flat{Kind: a.kind}
	if len(a.keys) > 0 {
		flat.Namespace = a.keys[0].Namespace
		flat.Name = a.keys[0].Name
	}
	if !a.group.IsZero() {
		flat.Group = a.group.String()
	}
	switch body := e.Body.(type) {
	case *eventlog.GroupDecision:
		flat.UID = body.UID
		flat.GroupAction = body.Action
		flat.Cause = body.Cause
		flat.Message = body.Message
	case *eventlog.Observed:
		flat.UID = body.UID
		flat.Op = body.Op
	case *eventlog.Decision:
		flat.UID = body.Pod.UID
		flat.Action = body.Action
		flat.Cause = body.Cause
		flat.Victims = Names(body.Victims)
		flat.Message = body.Message
		flat.DecisionSequence = e.Seq
	case *eventlog.Outcome:
		flat.DecisionSequence = body.Decision
		flat.Result = body.Result
		flat.Message = body.Error
	case *eventlog.Progress:
		flat.UID = body.Pod.UID
		flat.DecisionSequence = body.Decision
		flat.Message = body.Error
	case *eventlog.Verdict:
		flat.UID = body.Pod.UID
		flat.Agreement = body.Agreement
		flat.Message = body.Reason
	}
	return flat
}
