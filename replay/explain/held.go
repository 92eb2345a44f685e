package explain

import (
	"cmp"
	"fmt"

	"github.com/berth-scheduler/berth/eventlog"
)

// obstacle is the last thing that kept a write for the pod from landing. It outlasts its decision,
// because a webhook that hangs is named only when the next attempt has failed too.
type obstacle struct {
	decision uint64
	message  string // empty if there is none
}

func (l *life) followObstacle(e eventlog.Event) {
	switch body := e.Body.(type) {
	case *eventlog.Progress:
		if body.Step == eventlog.StepBlocked {
			l.obstacle = obstacle{decision: body.Decision, message: body.Error}
		}
	case *eventlog.Outcome:
		switch {
		case body.Pod != l.Key:
		case body.Webhook != "":
			l.obstacle = obstacle{decision: body.Decision, message: body.Error}
		default:
			l.obstacle = obstacle{}
		}
	}
}

// held says which writes keep a pod that is pending or being bound from its node.
func (c *podCase) held(fate Fate) []string {
	var list []string
	switch d := decisionOf(c.tried); {
	case c.obstacle.message == "" || d == nil:
	case d.Action != eventlog.ActionBind:
		list = append(list, sentence("A write for it was refused: %s", c.obstacle.message))
	case c.obstacle.decision != c.tried.Seq:
		list = append(list, sentence("An earlier attempt failed: %s", c.obstacle.message))
	case fate == Binding || c.failure != c.obstacle.message:
		list = append(list, sentence("The room stays reserved while the binding may still land, and it is held up: %s", c.obstacle.message))
	}
	if c.pause != nil {
		list = append(list, c.paused())
	}
	return list
}

func (c *podCase) paused() string {
	cause := "writes for them keep failing"
	if c.pause.Webhook != "" {
		cause = fmt.Sprintf("the admission webhook %q fails writes for them", c.pause.Webhook)
	}
	return sentence("The namespace %s is paused since %s, so its pods are tried one at a time, because %s: %s",
		c.Key.Namespace, c.clock(c.pause.Time), cause, cmp.Or(c.pause.Message, "no reason is recorded"))
}
