package coverage

import (
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
)

// Liveness says whether a log's end is the present.
type Liveness struct {
	// Live says that a scheduler is recording now.
	Live bool `json:"live"`
	// Writer is empty for a simulation.
	Writer Writer `json:"writer,omitempty"`
	// Unreachable is what keeps the log from being live, if that is known.
	Unreachable Part `json:"unreachable,omitempty"`
	// Notice says in a sentence why a log that could be live is not.
	Notice string `json:"notice,omitempty"`
	// CutOffAt is when the scheduler last heard from the API server, if that is what is unreachable.
	CutOffAt time.Time `json:"cutOffAt,omitzero"`
}

// Part is one of the programs between the cluster and a reader.
type Part string

// The parts.
const (
	PartAPIServer Part = "apiServer"
	PartScheduler Part = "scheduler"
	PartNATS      Part = "nats"
)

// Reply is what came of asking a log's scheduler. The zero Reply is that of a log that nobody can write to.
type Reply struct {
	asked  time.Time
	answer stream.Liveness
	err    error
}

// Ask asks a log's scheduler how it is. It takes a few seconds if the writer does not answer.
func Ask(ctx context.Context, src *source.Source) Reply {
	log, isStream := src.Log.(stream.Reader)
	if !isStream {
		return Reply{}
	}
	reply := Reply{asked: time.Now().UTC()}
	reply.answer, reply.err = log.Liveness(ctx)
	if errors.Is(reply.err, stream.ErrNoScheduler) && !src.Live() {
		reply.err = errNoServer
	}
	return reply
}

// NATSDown reports whether the log itself was out of reach.
func (r Reply) NATSDown() bool {
	return r.err != nil && !errors.IsAny(r.err, stream.ErrNoScheduler, stream.ErrMayNotAsk, errNoServer)
}

// errNoServer is a data directory in which nothing answers, as even the oldest scheduler would.
var errNoServer = errors.New("no embedded server answers")

// LivenessOf is Ask and Tracker.Liveness, for a log that ends with the event last.
func LivenessOf(ctx context.Context, src *source.Source, last uint64) (Liveness, error) {
	t, err := TrackerAt(ctx, src, last)
	if err != nil {
		return Liveness{}, err
	}
	return t.Liveness(Ask(ctx, src)), nil
}

// Liveness reads a reply in the light of the log's end, up to which the tracker must have come.
func (t *Tracker) Liveness(reply Reply) Liveness {
	switch {
	case t.simulated || t.last.Seq == 0:
		return Liveness{}
	case reply.asked.IsZero():
		return Liveness{Writer: t.silentWriter(WriterUnknown)}
	case t.stopped && t.predatesLiveness && !reply.NATSDown():
		return t.ofAbsent() // an embedded server may outlast the stop, and it is all that answers for such a writer
	case reply.err == nil:
		return t.ofAnswer(reply)
	case reply.NATSDown():
		return Liveness{Writer: t.silentWriter(WriterUnknown), Unreachable: PartNATS, Notice: "NATS, which holds the log, does not answer."}
	case errors.Is(reply.err, stream.ErrMayNotAsk):
		return t.ofUnknown("this NATS user may not ask it")
	case errors.Is(reply.err, stream.ErrNoScheduler) && t.predatesLiveness:
		return t.ofUnknown("its version of Berth gives no sign of life while it is idle")
	default:
		return t.ofAbsent()
	}
}

func (t *Tracker) ofAnswer(reply Reply) Liveness {
	answer := reply.answer
	l := Liveness{Writer: WriterRunning}
	if !answer.Writing {
		l.Writer = t.silentWriter(WriterGone)
	}
	switch {
	case answer.CutOff > 0:
		l.Unreachable = PartAPIServer
		l.CutOffAt = reply.asked.Add(-answer.CutOff)
		l.Notice = "The API server does not answer the scheduler, so nothing is being recorded."
	case answer.LogDown:
		l.Unreachable = PartNATS
		l.Notice = "The scheduler cannot write to the log in NATS, so nothing is being recorded."
	case !answer.Writing:
		l.Unreachable = PartScheduler
		l.Notice = "No scheduler is recording: a replica stands by, and has yet to take over."
	case !answer.Synced:
		l.Notice = "The scheduler is still reading the cluster."
	default:
		l.Live = true
	}
	return l
}

func (t *Tracker) ofAbsent() Liveness {
	if t.stopped {
		return Liveness{Writer: WriterStopped, Unreachable: PartScheduler, Notice: "The scheduler has stopped, so nothing is being recorded."}
	}
	return Liveness{Writer: WriterGone, Unreachable: PartScheduler, Notice: "The scheduler does not answer, so nothing is being recorded."}
}

func (t *Tracker) ofUnknown(because string) Liveness {
	if t.stopped {
		return t.ofAbsent()
	}
	return Liveness{Writer: WriterUnknown, Notice: fmt.Sprintf("Whether the scheduler runs is not known: %s.", because)}
}

// silentWriter is what is known of a writer that has not answered.
func (t *Tracker) silentWriter(otherwise Writer) Writer {
	if t.stopped {
		return WriterStopped
	}
	return otherwise
}
