package eventlog

import (
	"context"
	"fmt"
)

// Divergence returns the first place at which a later log does not go on from an archived one, or nil if it holds the
// archived log's head or begins just after it. Its Reached is set if the later log is only too short.
// The error is for a log that cannot be read.
func Divergence(ctx context.Context, archived, later Log) (*Damage, error) {
	// In this order, a later log that is sound is never behind.
	old, err := archived.Bounds(ctx)
	if err != nil || old.Head.Frame == 0 {
		return nil, err
	}
	now, err := later.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	end := old.Head
	if now.First > end.Frame+1 {
		cause := fmt.Sprintf("the archive ends before it and the log begins after it: frames %d to %d are in neither", end.Frame+1, now.First-1)
		return &Damage{Frame: end.Frame + 1, Seq: end.Seq + 1, Cause: cause}, nil
	}
	if now.Last >= end.Frame {
		reached, err := positionAfter(ctx, later, now, end.Frame)
		if err != nil || reached == end {
			return nil, err
		}
	}
	place, differs := firstDifference(ctx, archived, later, max(old.First, now.First), min(end.Frame, now.Last))
	switch {
	case differs:
		cause := "the log has another frame than the archive, so it was rolled back, rewritten or replaced"
		return &Damage{Frame: place.Index, Seq: place.First, Cause: cause}, nil
	case now.Last < end.Frame:
		cause := fmt.Sprintf("the log ends before it, and the archive goes on to frame %d (event %d), so the log was rolled back or cut", end.Frame, end.Seq)
		damage := &Damage{Frame: now.Last + 1, Cause: cause, Reached: end}
		if now.Head.Frame == now.Last {
			damage.Seq = now.Head.Seq + 1
		}
		return damage, nil
	default:
		return &Damage{Frame: end.Frame, Cause: "the log has another hash than the archive, so it was rewritten or replaced here or earlier"}, nil
	}
}

// positionAfter returns the end of a frame that a log holds, or that its first frame follows.
func positionAfter(ctx context.Context, log Log, bounds Bounds, index uint64) (Position, error) {
	if bounds.Empty() {
		return bounds.Head, nil
	}
	f, err := log.Frame(ctx, max(index, bounds.First))
	if index < bounds.First {
		return f.Start(), err
	}
	return f.End(), err
}

// firstDifference returns the first frame from low to high that two logs do not share. Two chains that have parted never
// meet again, so a binary search finds it. If a frame cannot be read, it returns the earliest that it has found.
func firstDifference(ctx context.Context, a, b Log, low, high uint64) (first Frame, found bool) {
	for low <= high {
		middle := low + (high-low)/2
		inA, errA := a.Frame(ctx, middle)
		inB, errB := b.Frame(ctx, middle)
		switch {
		case errA != nil || errB != nil:
			return first, found
		case inA.Hash == inB.Hash:
			low = middle + 1
		default:
			first = inA
			found = true
			high = middle - 1
		}
	}
	return first, found
}
