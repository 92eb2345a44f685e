package audit

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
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
	objectID
	moment        store.Moment
	before, after version
	manager       string
	decision      uint64
	inGap         bool

	// One change may begin or end many findings of a rule, which share its cause.
	describedFor *Rule
	described    *Cause
}

// causeOf returns a change as a rule sees it, or nil if the rule sees none.
func (a *auditor) causeOf(c *change, rule int) *Cause {
	if c.describedFor != a.rules[rule] {
		c.describedFor = a.rules[rule]
		c.described = c.describe(a.rules[rule], a.objects)
	}
	return c.described
}

func (c *change) describe(rule *Rule, decoder *objects) *Cause {
	cause := &Cause{Moment: c.moment, Kind: c.of.kind.String(), Object: c.key.String(), InGap: c.inGap}
	isNew := !c.before.exists() || c.before.uid != c.after.uid
	switch {
	case !c.after.exists():
		cause.Type = CauseDeletion
	case c.after.node != "" && (isNew || c.before.node != c.after.node):
		cause.Type = CauseBinding
		cause.Decision = c.decision
	case c.after.node == "" && c.before.node != "" && isNew:
		cause.Type = CauseDeletion // in a gap, another pod has taken its name
	case c.after.node == "" && c.before.node != "":
		cause.Type = CauseCompletion
	case isNew:
		cause.Type = CauseCreation
	default:
		// Both versions were decoded without an error when they were judged.
		before, _ := decoder.decode(c.of, c.before)
		after, _ := decoder.decode(c.of, c.after)
		return c.withFields(cause, rule.reads[c.of], before, after)
	}
	return cause
}

// withFields completes the cause for an object that stayed, or returns nil if nothing that is read has changed.
func (c *change) withFields(cause *Cause, reads []read, before, after eventlog.Object) *Cause {
	cause.Type = CauseChange
	if trim.IsSummary(before) != trim.IsSummary(after) {
		return cause // what a summary leaves out was neither removed nor added
	}
	proved := !c.inGap // the manager of a reconciled object made only the last of its changes
	for _, r := range reads {
		field := FieldChange{Field: r.String(), Before: string(r.appendValue(nil, before)), After: string(r.appendValue(nil, after))}
		if field.Before == field.After {
			continue
		}
		cause.Changes = append(cause.Changes, field)
		if r.field.name == labelsField {
			cause.Type = CauseRelabelling
		}
		// Only whoever sets a value comes to manage it. After a removal, the newest manager may be anybody.
		proved = proved && r.key != "" && field.After != absent
	}
	if len(cause.Changes) == 0 {
		return nil
	}
	if proved {
		cause.Manager = journal.Author(c.manager, journal.Changes(before, after))
	}
	return cause
}
