package coverage

import (
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

func TestSilenceProvesAnEndOnlyOfAWriterThatWouldAnswer(t *testing.T) {
	present := &eventlog.Epoch{Mode: eventlog.ModeLive, Release: "1.34"}
	format1 := &eventlog.Epoch{Mode: eventlog.ModeLive}
	for name, c := range map[string]struct {
		events      []eventlog.Body
		reply       Reply
		writer      Writer
		unreachable Part
	}{
		"crashed":                 {events: []eventlog.Body{present, synced}, reply: Reply{err: stream.ErrNoScheduler}, writer: WriterGone, unreachable: PartScheduler},
		"old and silent":          {events: []eventlog.Body{format1, synced}, reply: Reply{err: stream.ErrNoScheduler}, writer: WriterUnknown},
		"old and stopped":         {events: []eventlog.Body{format1, synced, stop}, reply: Reply{err: stream.ErrNoScheduler}, writer: WriterStopped, unreachable: PartScheduler},
		"old without its socket":  {events: []eventlog.Body{format1, synced}, reply: Reply{err: errNoServer}, writer: WriterGone, unreachable: PartScheduler},
		"not to be asked":         {events: []eventlog.Body{present, synced}, reply: Reply{err: stream.ErrMayNotAsk}, writer: WriterUnknown},
		"only a standby":          {events: []eventlog.Body{present, synced}, writer: WriterGone, unreachable: PartScheduler},
		"lease lost in an outage": {events: []eventlog.Body{present, synced}, reply: Reply{answer: stream.Liveness{CutOff: time.Minute}}, writer: WriterGone, unreachable: PartAPIServer},
		"still reading":           {events: []eventlog.Body{present}, reply: Reply{answer: stream.Liveness{Writing: true}}, writer: WriterRunning},
	} {
		var tracker Tracker
		for i, body := range c.events {
			tracker.Add(eventlog.Event{Seq: uint64(i + 1), Time: minute(1), Body: body})
		}
		c.reply.asked = minute(5)
		got := tracker.Liveness(c.reply)
		if got.Live || got.Notice == "" || got.Writer != c.writer || got.Unreachable != c.unreachable {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
