package source

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/stream"
)

const (
	// mostReadings is reached only if retention refuses every request to wait, as it does when the log is nearly full.
	mostReadings = 10
	// WholeRead is a hold (a request that retention wait) that outlasts any reading.
	WholeRead = 24 * time.Hour
)

// ErrOvertaken says that a live log's retention kept a reading from its end.
var ErrOvertaken = errors.WithHint(errors.New("retention removed history while it was being read; the log is sound"),
	"Try again, or read less with --since. Retention waits for a reader, unless the log is nearly full or has waited ten minutes.")

// Read calls read, which asks the log anything and has no other effect until it succeeds. If it fails
// while retention moves the log's start, its error may be due to that, whatever it says: a snapshot is
// missing, events do not follow each other. So it is called again, and retention is then asked to wait.
func (s *Source) Read(ctx context.Context, read func() error) error {
	return s.reread(ctx, 0, WholeRead, read)
}

// ReadHeld is Read for a reading that writes as it goes. It asks retention to wait from
// the start, for at most hold. If read is called again, it must go on from what it has written, or fail.
func (s *Source) ReadHeld(ctx context.Context, hold time.Duration, read func() error) error {
	return s.reread(ctx, hold, hold, read)
}

// Ask is Read for a reading that has a result.
func Ask[T any](ctx context.Context, s *Source, ask func() (T, error)) (T, error) {
	var answer T
	err := s.Read(ctx, func() (err error) {
		answer, err = ask()
		return err
	})
	return answer, err
}

func (s *Source) reread(ctx context.Context, firstHold, laterHold time.Duration, read func() error) error {
	log, isStream := s.Log.(stream.Reader)
	if !isStream {
		return read()
	}
	hold := firstHold
	for range mostReadings {
		overtaken, err := readOnce(ctx, log, hold, read)
		if !overtaken {
			return err
		}
		hold = laterHold
	}
	return ErrOvertaken
}

func readOnce(ctx context.Context, log stream.Reader, hold time.Duration, read func() error) (overtaken bool, err error) {
	if hold > 0 {
		holding, cancel := context.WithTimeout(ctx, hold)
		defer cancel()
		release := log.Hold(holding)
		defer release()
	}
	before, err := log.Bounds(ctx)
	if err != nil {
		return false, err
	}
	err = read()
	if err == nil || ctx.Err() != nil || stream.Unavailable(err) {
		return false, err
	}
	after, boundsErr := log.Bounds(ctx)
	return boundsErr == nil && after.First != before.First, err
}
