package journal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Entry is an event as one JSON object. Each type's body has a field of its own, so that a field never changes its type.
type Entry struct {
	Sequence uint64        `json:"sequence"`
	Time     time.Time     `json:"time"`
	Type     eventlog.Type `json:"type"`
	Summary  string        `json:"summary"`
	Pod      string        `json:"pod,omitempty"`
	Node     string        `json:"node,omitempty"`

	Epoch      *eventlog.Epoch      `json:"epoch,omitempty"`
	Observed   *eventlog.Observed   `json:"observed,omitempty"`
	Synced     *eventlog.Synced     `json:"synced,omitempty"`
	Answer     *eventlog.Answer     `json:"answer,omitempty"`
	Decision   *eventlog.Decision   `json:"decision,omitempty"`
	Verdict    *eventlog.Verdict    `json:"verdict,omitempty"`
	Outcome    *eventlog.Outcome    `json:"outcome,omitempty"`
	Checkpoint *eventlog.Checkpoint `json:"checkpoint,omitempty"`
	Pause      *eventlog.Pause      `json:"pause,omitempty"`
	SetAside   *eventlog.SetAside   `json:"setAside,omitempty"`
	Deferral   *eventlog.Deferral   `json:"deferral,omitempty"`
	Progress   *eventlog.Progress   `json:"progress,omitempty"`

	Object eventlog.Object `json:"object,omitempty"` // of an Observed, unless it was deleted
	Config json.RawMessage `json:"config,omitempty"` // of an Epoch
	Gap    *Gap            `json:"gap,omitempty"`    // before an Epoch

	// Filtered marks an Epoch that the filter does not select, and that is given for its Gap alone.
	Filtered bool `json:"-"`
}

// Gap is a stretch in which nothing was recording.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Exact is false if the writer did not stop cleanly. An idle writer logs nothing, so it may have lived past From.
	Exact bool `json:"exact"`
}

func (g *Gap) String() string {
	length := g.To.Sub(g.From).Round(time.Millisecond)
	from := g.From.Format(time.RFC3339)
	to := g.To.Format(time.RFC3339)
	if length >= time.Minute {
		length = length.Round(time.Second)
	}
	if g.Exact {
		return fmt.Sprintf("nothing was recording for %s: the scheduler stopped at %s, and one started at %s", length, from, to)
	}
	return fmt.Sprintf("nothing was recording for up to %s: the scheduler was last heard at %s, and one started at %s", length, from, to)
}

func newEntry(e eventlog.Event, before eventlog.Object, a *about) Entry {
	entry := Entry{Sequence: e.Seq, Time: e.Time, Type: e.Body.Type(), Summary: Describe(e, before)}
	if a.kind == eventlog.KindPod {
		entry.Pod = a.keys[0].String()
	}
	if len(a.nodes) > 0 {
		entry.Node = a.nodes[0]
	}
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		entry.Epoch = body
		if json.Valid(body.Config) {
			entry.Config = body.Config
		}
	case *eventlog.Observed:
		entry.Observed = body
		entry.Object = manifestOf(body)
	case *eventlog.Synced:
		entry.Synced = body
	case *eventlog.Answer:
		entry.Answer = body
	case *eventlog.Decision:
		entry.Decision = body
	case *eventlog.Verdict:
		entry.Verdict = body
	case *eventlog.Outcome:
		entry.Outcome = body
	case *eventlog.Checkpoint:
		entry.Checkpoint = body
	case *eventlog.Progress:
		entry.Progress = body
	case *eventlog.Pause:
		entry.Pause = body
	case *eventlog.Deferral:
		entry.Deferral = body
	case *eventlog.SetAside:
		entry.SetAside = body
	}
	return entry
}

func manifestOf(o *eventlog.Observed) eventlog.Object {
	object := Decode(o)
	if object != nil {
		object.GetObjectKind().SetGroupVersionKind(o.Kind.Resource().GroupVersion().WithKind(o.Kind.String()))
		object.SetResourceVersion(strconv.FormatUint(o.Version, 10))
	}
	return object
}
