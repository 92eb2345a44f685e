package replay

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// ParseHead reads a head as HASH, or as EVENT:HASH, where the event is one of that frame's. Without one, event is 0.
func ParseHead(text string) (hash eventlog.Hash, event uint64, err error) {
	digits := strings.TrimSpace(text)
	if number, rest, found := strings.Cut(digits, ":"); found {
		event, err = strconv.ParseUint(number, 10, 64)
		if err != nil || event == 0 {
			return hash, 0, errors.Newf("%q is not an event's number", number)
		}
		digits = rest
	}
	hash, err = eventlog.ParseHash(digits)
	return hash, event, err
}

// isHead reports whether a frame that has been verified is the head that was asked for.
func (o *VerifyOptions) isHead(frame eventlog.Frame) bool {
	return o.Head != nil && *o.Head == frame.Hash && (o.HeadEvent == 0 || frame.Ends(o.HeadEvent))
}

// missingHead explains a head that no frame has, in a log that begins after a position. If the head may have gone with
// the log's oldest part, it returns a sentence that says so. Otherwise the log is not the one that had this head.
//
// The hash at that position proves nothing: a head vouches for the frames up to it, and anyone can make a chain go on from it.
func (o *VerifyOptions) missingHead(start eventlog.Position) (expired string, problem *Problem) {
	missing := "no frame has the hash " + o.Head.String()
	switch {
	case o.HeadEvent > start.Seq:
		return "", &Problem{Sequence: o.HeadEvent, Message: fmt.Sprintf("%s and event %d: the log was cut short or rewritten", missing, o.HeadEvent)}
	case start.Frame == 0:
		return "", &Problem{Message: missing + ", and retention has removed none: the log was cut short or rewritten"}
	case o.HeadEvent > 0 || *o.Head == start.Hash:
		return fmt.Sprintf("the head has expired: it lies among the events up to %d, which the log no longer holds", start.Seq), nil
	default:
		return fmt.Sprintf("the head may have expired: %s, and the log no longer holds the events up to %d", missing, start.Seq), nil
	}
}
