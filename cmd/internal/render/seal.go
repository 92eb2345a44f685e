package render

import (
	"fmt"
	"io"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/replay/words"
)

// Seal writes one line for a seal that has been stored.
func Seal(w io.Writer, s seal.Seal) {
	remark := ""
	switch {
	case s.Refusal != nil:
		remark = ", and refuses what follows"
	case s.AcceptsBreak:
		remark = ", after an accepted break"
	}
	fmt.Fprintf(w, "%s seal %d covers the log up to event %d (frame %d, hash %.12s)%s\n", words.Timestamp(s.Time), s.Number, s.End.Seq, s.End.Frame, s.End.Hash, remark)
}

// Seals writes what a check of an archive's seals covered. Its problem is for the caller to write. With nil it writes nothing.
func Seals(w io.Writer, r *archive.Report) error {
	if r == nil || r.Seals == 0 {
		return nil
	}
	page := screen.New(w)
	covered := fmt.Sprintf("the last is seal %d, and they cover events %d to %d. They were made from %s to %s.",
		r.Seals, r.Start.Seq+1, r.End.Seq, words.Timestamp(r.From), words.Timestamp(r.To))
	if r.OK {
		page.Paragraph(screen.Good, "The seals verify: "+covered)
	} else {
		page.Paragraph(screen.Plain, "Of the seals whose signatures and files were found sound, "+covered)
	}
	for _, key := range r.Keys {
		if key.First > 0 {
			page.Linef(screen.Plain, "The key %s signed seals %d to %d.", key.Name, key.First, key.Last)
		}
	}
	if r.Backlog > 0 {
		page.Paragraph(screen.Plain, fmt.Sprintf("%d of these events were written before the sealer began or went on, and are vouched for only from then.", r.Backlog))
	}
	for _, b := range r.Breaks {
		line := fmt.Sprintf("The key holder accepted a break in seal %d (%s): %s.", b.Seal, words.Timestamp(b.Time), b.Cause)
		if b.Earlier != "" {
			line += " To read what came before: --from " + b.Earlier
		}
		page.Paragraph(screen.Warn, line)
	}
	if len(r.Late) > 1 {
		page.Linef(screen.Warn, "%d seals are late; -o json lists them.", len(r.Late))
	}
	if r.OK || r.Unsealed != nil {
		page.Paragraph(screen.Plain, unsealed(r))
	}
	if r.Protection == archive.Unprotected {
		page.Paragraph(screen.Warn, "This archive keeps no versions, so whoever can write to it can remove its newest seals.")
	}
	return page.Flush()
}

func unsealed(r *archive.Report) string {
	switch {
	case r.Unsealed == nil:
		return fmt.Sprintf("Whatever the log has recorded since %s is unsealed. To count that, give the live log as a second --from.", words.Timestamp(r.To))
	case r.Unsealed.Events == 0:
		return "0 events are unsealed: the live log ends at the last seal."
	default:
		return fmt.Sprintf("%d events are unsealed: those that the live log has recorded since %s.", r.Unsealed.Events, words.Timestamp(r.Unsealed.Since))
	}
}
