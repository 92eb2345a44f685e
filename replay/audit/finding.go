package audit

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
)

// Result is what is known of a rule. A greater one outweighs a lesser: one violation is an answer, whatever else is unknown.
type Result uint8

// The results.
const (
	Passed Result = iota
	Unknown
	Violated
)

func (r Result) String() string { return [...]string{"passed", "unknown", "violated"}[r] }

// MarshalText writes the result as its word.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Finding is an interval in which one pod violated one rule, or in which that is unknown.
type Finding struct {
	Rule   string       `json:"rule"`
	Result Result       `json:"result"`
	Pod    eventlog.Ref `json:"pod"`
	Node   string       `json:"node"`
	// From is the first moment. To is the event that ended it, or else the last moment at which it is known to have lasted.
	From store.Moment `json:"from"`
	To   store.Moment `json:"to,omitzero"`
	// Ongoing says that the stretch shows no end to it.
	Ongoing bool `json:"ongoing"`
	// AcrossGap says that it was so before a gap and after it. What was so in between is not known.
	AcrossGap bool   `json:"acrossGap,omitempty"`
	Cause     *Cause `json:"cause"`
	EndedBy   *Cause `json:"endedBy,omitempty"`

	// The rest describes its first moment. Reason is why the result is unknown, and Facts are what the rule read.
	Reason string   `json:"reason,omitempty"`
	Facts  []string `json:"facts,omitempty"`
	// Neighbour is a pod whose presence was enough for the result, if the rule is pairwise and there was one.
	Neighbour eventlog.Key `json:"neighbour,omitzero"`
}
