package audit

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
)

// CauseType says what kind of thing happened.
type CauseType string

// The types of cause.
const (
	CauseBinding     CauseType = "binding"     // the pod, or a neighbour, came to the node
	CauseRelabelling CauseType = "relabelling" // labels that the rule reads changed
	CauseChange      CauseType = "change"      // other fields that it reads changed
	CauseCreation    CauseType = "creation"    // the Node or the Namespace appeared
	CauseDeletion    CauseType = "deletion"
	CauseCompletion  CauseType = "completion" // a pod succeeded or failed
	CauseStart       CauseType = "start"      // it was already so when the stretch began
	CauseGap         CauseType = "gap"        // it happened in a gap, and no one event shows it
)

// Cause is the event with which a finding began or ended.
type Cause struct {
	Type CauseType `json:"type"`
	store.Moment
	// Kind and Object say what the event is about.
	Kind   string `json:"kind,omitempty"`
	Object string `json:"object,omitempty"`
	// Changes are those among the fields that the rule reads.
	Changes []FieldChange `json:"changes,omitempty"`
	// Decision is Berth's own, that a binding carried out. Manager is the field manager that made the changes.
	// Both are empty unless the log proves them.
	Decision uint64 `json:"decision,omitempty"`
	Manager  string `json:"manager,omitempty"`
	// InGap says that it happened while nothing was recording, and that the event only caught up with it.
	InGap bool `json:"inGap,omitempty"`
}

// FieldChange is one field or label, with its values as CEL writes them, or "<none>".
type FieldChange struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// String is the cause as a phrase.
func (c *Cause) String() string {
	if c.Type == CauseStart {
		return "already so when the stretch begins"
	}
	if c.Type == CauseGap {
		return fmt.Sprintf("a change while nothing was recording, before event %d", c.Seq)
	}
	phrase := fmt.Sprintf("%s of %s %s", c.Type, c.Kind, c.Object)
	switch {
	case c.Decision != 0:
		phrase += fmt.Sprintf(" by Berth's decision %d", c.Decision)
	case c.Manager != "":
		phrase += " by " + c.Manager
	case c.InGap:
		phrase += " while nothing was recording"
	}
	details := []string{fmt.Sprintf("event %d", c.Seq)}
	for _, change := range c.Changes {
		details = append(details, fmt.Sprintf("%s: %s -> %s", change.Field, change.Before, change.After))
	}
	return phrase + " (" + strings.Join(details, "; ") + ")"
}

// change is what an event did to a pod, a node or a namespace. Few changes cause anything, so it is put in words only then.
type change struct {
	moment store.Moment
	of     *objectType
	key    eventlog.Key
	// before and after are nil if the object did not exist.
	before, after eventlog.Object
	manager       string
	// placement is the open decision that held the pod's room until then, if there was one.
	placement *projector.Open
	inGap     bool

	// One change may begin or end many findings of a rule, which share its cause.
	describedFor *Rule
	described    *Cause
}

// causeFor returns the change as a rule sees it, or nil if the rule sees none.
func (c *change) causeFor(rule *Rule) *Cause {
	if c.describedFor != rule {
		c.describedFor = rule
		c.described = c.describe(rule)
	}
	return c.described
}

func (c *change) describe(rule *Rule) *Cause {
	cause := &Cause{Moment: c.moment, Kind: c.of.kind.String(), Object: c.key.String(), InGap: c.inGap}
	isNew := c.before == nil || c.after != nil && c.before.GetUID() != c.after.GetUID()
	switch {
	case c.after == nil:
		cause.Type = CauseDeletion
	case nodeOf(c.after) != "" && (isNew || nodeOf(c.before) != nodeOf(c.after)):
		cause.Type = CauseBinding
		if c.placement != nil && c.placement.Node == nodeOf(c.after) {
			cause.Decision = c.placement.Seq
		}
	case nodeOf(c.after) == "" && nodeOf(c.before) != "":
		cause.Type = CauseCompletion
	case isNew:
		cause.Type = CauseCreation
	case isSummary(c.before) != isSummary(c.after):
		// What a summary leaves out was neither removed nor added.
		cause.Type = CauseChange
	default:
		c.describeFields(cause, rule.reads[c.of])
		if len(cause.Changes) == 0 {
			return nil
		}
	}
	return cause
}

func (c *change) describeFields(cause *Cause, reads []read) {
	cause.Type = CauseChange
	proved := !c.inGap // the manager of a reconciled object made only the last of its changes
	for _, r := range reads {
		before, after := string(r.appendValue(nil, c.before)), string(r.appendValue(nil, c.after))
		if before == after {
			continue
		}
		cause.Changes = append(cause.Changes, FieldChange{Field: r.String(), Before: before, After: after})
		if r.field.name == labelsField {
			cause.Type = CauseRelabelling
		}
		// Only whoever sets a value comes to manage it. After a removal, the newest manager may be anybody.
		proved = proved && r.key != "" && after != absent
	}
	if proved {
		cause.Manager = journal.Author(c.manager, journal.Changes(c.before, c.after))
	}
}

// nodeOf returns the node on which a pod is placed, or "" for one that is unbound or finished, and for any other object.
// It goes by what the API server showed, since a decision that was never carried out placed nothing.
func nodeOf(object eventlog.Object) string {
	pod, isPod := object.(*corev1.Pod)
	if !isPod || trim.IsFinished(pod) {
		return ""
	}
	return pod.Spec.NodeName
}
