package journal

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/coverage"
)

// SchemaVersion rises when a field of Entry goes, or changes its meaning. A new field leaves it as it is.
const SchemaVersion = 1

// Entry is an event as one JSON object. Each type's body has a field of its own, so that a field never changes its type.
type Entry struct {
	SchemaVersion int `json:"schemaVersion"`
	// ID is the event's number and its frame's hash, as in a pod's berth/decision annotation. Numbers alone are reused after a restore.
	ID      string `json:"id"`
	Cluster string `json:"cluster"` // the UID of the kube-system namespace

	Sequence uint64        `json:"sequence"`
	Time     time.Time     `json:"time"`
	Type     eventlog.Type `json:"type"`
	Summary  string        `json:"summary"`
	Pod      string        `json:"pod,omitempty"`
	Node     string        `json:"node,omitempty"`
	Flat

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

	GroupDecision *eventlog.GroupDecision `json:"groupDecision,omitempty"`
	Outage        *eventlog.Outage        `json:"outage,omitempty"`
	Overdraft     *eventlog.Overdraft     `json:"overdraft,omitempty"`

	Object eventlog.Object `json:"object,omitempty"` // of an Observed, unless it was deleted
	Config json.RawMessage `json:"config,omitempty"` // of an Epoch
	Gap    *coverage.Gap   `json:"gap,omitempty"`    // on the first entry that lies in it, which is an Epoch or an Outage unless the listing begins there
	// Coverage is for the caller to set on a listing's first entry.
	Coverage *coverage.Coverage `json:"coverage,omitempty"`

	// Filtered marks an event that the filter does not select, and that is given for its Gap alone.
	Filtered bool `json:"-"`
}

// GapWarning tells the gap of an entry that is not shown itself.
func (e *Entry) GapWarning() string { return fmt.Sprintf("before event %d, %s", e.Sequence, e.Gap) }

// identify sets the fields that tell an entry from those of any other log. The state is that after the event.
func (e *Entry) identify(state *projector.State, frame eventlog.Hash) {
	e.SchemaVersion = SchemaVersion
	e.ID = fmt.Sprintf("%d:%s", e.Sequence, frame)
	if epoch, _ := state.Epoch(); epoch != nil {
		e.Cluster = epoch.Cluster
	}
}

func newEntry(e eventlog.Event, before eventlog.Object, a *about) Entry {
	entry := Entry{Sequence: e.Seq, Time: e.Time, Type: e.Body.Type(), Summary: Describe(e, before), Flat: flatten(e, a)}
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
		entry.Object = manifestOf(body)
		_, entry.Author = changesAndAuthor(body, before, entry.Object)
		entry.Observed = new(*body)
		entry.Observed.Manager = entry.Author
	case *eventlog.Synced:
		entry.Synced = body
	case *eventlog.Answer:
		entry.Answer = body
	case *eventlog.Decision:
		entry.Decision = body
	case *eventlog.GroupDecision:
		entry.GroupDecision = body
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
	case *eventlog.Outage:
		entry.Outage = body
	case *eventlog.Overdraft:
		entry.Overdraft = body
	}
	return entry
}

func manifestOf(o *eventlog.Observed) eventlog.Object {
	object := Decode(o)
	if object != nil {
		object.GetObjectKind().SetGroupVersionKind(o.Kind.GroupVersionKind())
		object.SetResourceVersion(strconv.FormatUint(o.Version, 10))
	}
	return object
}
