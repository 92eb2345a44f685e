package render

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/words"
)

// LogStatus is what berth status reports, as text or as JSON.
type LogStatus struct {
	Source string `json:"source"`
	coverage.Liveness
	store.Range
	Head          eventlog.Position `json:"head"`
	Frames        uint64            `json:"frames"`
	LogBytes      int64             `json:"logBytes"`
	SnapshotBytes int64             `json:"snapshotBytes"`
	Digest        string            `json:"digest"`
	OpenDecisions int               `json:"openDecisions"`
	Epoch         *eventlog.Epoch   `json:"epoch,omitempty"`
}

// Status writes a log's status.
func Status(out io.Writer, s *LogStatus) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Log:\t%s", text.Safe(s.Source))
	if s.Live {
		fmt.Fprint(w, " (live)")
	}
	if s.Notice != "" {
		fmt.Fprintf(w, "\nNot live:\t%s", s.Notice)
	}
	if s.Newest.Seq == 0 {
		fmt.Fprint(w, "\nEvents:\tnone yet\n")
		return errors.WithStack(w.Flush())
	}
	fmt.Fprintf(w, "\nOldest moment:\t%s\nNewest moment:\t%s\nHead:\t%s (frame %d)\n", s.Oldest, s.Newest, s.Head.Hash, s.Head.Frame)
	fmt.Fprintf(w, "Size:\t%s in %s, and %s of snapshots\n", ByteSize(s.LogBytes), words.Plural(int(s.Frames), "frame"), ByteSize(s.SnapshotBytes))
	fmt.Fprintf(w, "State digest:\t%s\nOpen decisions:\t%d\n", s.Digest, s.OpenDecisions)
	if e := s.Epoch; e != nil {
		fmt.Fprintf(w, "Last writer:\t%s (%s, berth %s, %s)\n", text.Safe(e.Identity), e.Mode, text.Safe(e.Version), text.Safe(journal.Rules(e)))
		if e.Break != "" {
			fmt.Fprintf(w, "Break:\t%s\n", text.Safe(e.Break))
		}
	}
	return errors.WithStack(w.Flush())
}
