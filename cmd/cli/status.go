package cli

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

type logStatus struct {
	Source string `json:"source"`
	Live   bool   `json:"live"`
	store.Range
	Head          eventlog.Position `json:"head"`
	Frames        uint64            `json:"frames"`
	LogBytes      int64             `json:"logBytes"`
	SnapshotBytes int64             `json:"snapshotBytes"`
	Digest        string            `json:"digest"`
	OpenDecisions int               `json:"openDecisions"`
	Epoch         *eventlog.Epoch   `json:"epoch,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var from fromFlags
	var out output
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Print what a log holds: the oldest moment, the head, its size and the state's digest",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			src, err := from.openLog(cmd.Context())
			if err != nil {
				return err
			}
			defer src.Close()
			status, err := source.Ask(cmd.Context(), src, func() (logStatus, error) { return statusOf(cmd.Context(), src) })
			if err != nil {
				return err
			}
			if out.json {
				return writeJSON(a.stdout, status)
			}
			return status.print(a.stdout)
		},
	}
	from.register(cmd.Flags())
	out.register(cmd)
	return cmd
}

func statusOf(ctx context.Context, src *source.Source) (logStatus, error) {
	if err := eventlog.CheckHead(ctx, src.Log); err != nil {
		return logStatus{}, err
	}
	r, err := store.RangeOf(ctx, src.Log)
	if err != nil {
		return logStatus{}, err
	}
	state, err := store.StateAt(ctx, src.Log, r.Newest.Seq)
	if err != nil {
		return logStatus{}, err
	}
	bounds, err := src.Log.Bounds(ctx)
	if err != nil {
		return logStatus{}, err
	}
	s := logStatus{
		Source: src.Name, Live: src.Live(), Range: r, Head: bounds.Head, Frames: bounds.Last + 1 - bounds.First,
		LogBytes: bounds.Bytes, Digest: state.Digest(), OpenDecisions: state.OpenCount(),
	}
	s.Epoch, _ = state.Epoch()
	// The head shown is that of the digest, though a live log has moved on.
	if r.Newest.Seq > 0 && !bounds.Empty() {
		f, err := eventlog.Locate(ctx, src.Log, r.Newest.Seq)
		if err != nil {
			return logStatus{}, err
		}
		s.Head = f.End()
	}
	blobs, err := src.Log.Blobs(ctx)
	for _, blob := range blobs {
		s.SnapshotBytes += blob.Size
	}
	return s, err
}

func (s logStatus) print(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Log:\t%s", text.Safe(s.Source))
	if s.Live {
		fmt.Fprint(w, " (live)")
	}
	if s.Newest.Seq == 0 {
		fmt.Fprint(w, "\nEvents:\tnone yet\n")
		return errors.WithStack(w.Flush())
	}
	fmt.Fprintf(w, "\nOldest moment:\t%s\nNewest moment:\t%s\nHead:\t%s (frame %d)\n", s.Oldest, s.Newest, s.Head.Hash, s.Head.Frame)
	fmt.Fprintf(w, "Size:\t%s in %s, and %s of snapshots\n", byteSize(s.LogBytes), tallyOf(int(s.Frames), "frame"), byteSize(s.SnapshotBytes))
	fmt.Fprintf(w, "State digest:\t%s\nOpen decisions:\t%d\n", s.Digest, s.OpenDecisions)
	if e := s.Epoch; e != nil {
		fmt.Fprintf(w, "Last writer:\t%s (%s, berth %s, %s)\n", text.Safe(e.Identity), e.Mode, text.Safe(e.Version), text.Safe(journal.Rules(e)))
		if e.Break != "" {
			fmt.Fprintf(w, "Break:\t%s\n", text.Safe(e.Break))
		}
	}
	return errors.WithStack(w.Flush())
}
