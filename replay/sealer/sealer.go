package sealer

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
)

const (
	pollEvery   = 250 * time.Millisecond
	retryEvery  = time.Second
	reportEvery = 10 * time.Second
	warnEvery   = time.Minute
	// closingTime is for the last seal. A command has three seconds to end after a signal.
	closingTime = 2500 * time.Millisecond
)

// ErrRefused says that the log does not extend the last seal, and that the key holder has not accepted that.
var ErrRefused = errors.New("the log does not extend the last seal")

// Options configure a Sealer.
type Options struct {
	// Open opens the log. It is called again after any trouble with it.
	Open    func(context.Context) (*source.Source, error)
	Archive *archive.Archive
	// Keys all sign each seal. One of them must have signed the archive's last.
	Keys []seal.PrivateKey
	// Interval defaults to seal.DefaultInterval.
	Interval time.Duration
	// LockFor is as in Archive.Prepare.
	LockFor time.Duration
	// AcceptBreak is the number of a seal with a refusal, after which the sealer may go on.
	AcceptBreak uint64
	// Stored, if set, is called with each seal once it is in the archive.
	Stored func(seal.Seal)
	Logger *slog.Logger
	// Now defaults to time.Now.
	Now func() time.Time
}

// Sealer seals one log. Only its metrics may be read from another goroutine.
type Sealer struct {
	options Options
	logger  *slog.Logger

	log    *source.Source // nil while it is not open
	polled eventlog.Bounds
	// unsealed are the frames that an earlier run stored without a seal, until the log is seen to hold them.
	unsealed   []eventlog.Log
	shortSince time.Time // when the log was first seen to end too early, if it does

	// loaded is false until the archive has been asked for its last seal, and whenever that is in doubt.
	loaded, everLoaded bool
	last               seal.Signed
	// inDoubt is the seal after last, if an attempt to store it has failed. The archive may have it all the same.
	inDoubt seal.Signed
	// next is the seal to come, and frames are those that it adds.
	next         seal.Seal
	frames       []eventlog.Frame
	waitingBytes int

	due, retryAt, reported time.Time
	warned                 map[string]time.Time

	mu     sync.Mutex
	status status
}

// New returns a Sealer that has not looked at the log or the archive yet.
func New(options Options) *Sealer {
	options.Interval = cmp.Or(options.Interval, seal.DefaultInterval)
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Sealer{options: options, logger: cmp.Or(options.Logger, slog.Default()), warned: map[string]time.Time{}}
}

// Run seals until ctx ends, and then once more. It waits out any trouble with the log or the archive, and a refusal too,
// so that its metrics can tell of them. It returns an error only if the archive cannot be used from the start.
func (s *Sealer) Run(ctx context.Context) error {
	defer s.closeLog()
	for ctx.Err() == nil {
		before := s.last.Number
		err := s.step(ctx)
		if !s.everLoaded && errors.Is(err, archive.ErrUnusable) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			s.warn(err)
		}
		// After a seal there may be more to read, if the sealer is catching up.
		if s.last.Number == before {
			_ = sleep.For(ctx, pollEvery)
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closingTime)
	defer cancel()
	if err := s.close(closing); err != nil && !errors.Is(err, ErrRefused) {
		s.logger.Warn("stopping without a last seal", "err", err.Error())
	}
	return nil
}

// Once seals all that the log holds, and returns at the first error.
func (s *Sealer) Once(ctx context.Context) error {
	defer s.closeLog()
	if err := s.load(ctx); err != nil {
		return err
	}
	for {
		err := s.follow(ctx)
		if errors.Is(err, errShort) {
			_ = sleep.For(ctx, pollEvery) // If ctx has ended, the next reading says so.
			continue
		}
		if err != nil {
			return err
		}
		done := !s.full()
		if err := s.store(ctx, done); err != nil {
			return err
		}
		if done || s.last.Refusal != nil {
			s.report(ctx)
			return s.refusal()
		}
	}
}

// step reads what is new, and stores a seal if one is due.
func (s *Sealer) step(ctx context.Context) error {
	now := s.options.Now()
	mayStore := !now.Before(s.retryAt)
	var loadErr error
	if !s.loaded && mayStore {
		loadErr = s.load(ctx)
	}
	if loadErr != nil {
		s.failed()
	}
	if !s.everLoaded {
		return loadErr
	}
	// The log is followed while the archive is down, too.
	followErr := s.follow(ctx)
	defer s.report(ctx)
	// A seal with nothing new says that the log had nothing new, which takes a log that answers.
	hasNews := len(s.frames) > 0 || s.next.Refusal != nil && s.last.Refusal == nil
	isDue := !now.Before(s.due) || s.full() || s.next.Refusal != nil || s.next.AcceptsBreak
	if !s.loaded || !mayStore || !isDue || followErr != nil && !hasNews {
		return errors.Join(loadErr, followErr)
	}
	if err := s.store(ctx, false); err != nil {
		s.failed()
		return err
	}
	return followErr
}

// close stores a last seal, which says that the sealer stopped in an orderly way.
func (s *Sealer) close(ctx context.Context) error {
	if !s.loaded {
		if err := s.load(ctx); err != nil {
			return err
		}
	}
	err := s.follow(ctx)
	if err != nil && len(s.frames) == 0 {
		return err
	}
	if err := s.store(ctx, true); err != nil {
		return err
	}
	s.report(ctx)
	return nil
}

// load asks the archive for its last seal, and goes on from that if it is newer than the one that the sealer knows.
func (s *Sealer) load(ctx context.Context) error {
	a := s.options.Archive
	if err := a.Prepare(ctx, s.options.LockFor); err != nil {
		return err
	}
	newest, err := a.Newest(ctx)
	if eventlog.AsDamage(err) != nil || errors.HasType(err, &eventlog.NewerFormat{}) {
		return errors.Mark(err, archive.ErrUnusable)
	}
	if err != nil {
		return err
	}
	switch {
	case s.inDoubt.Number > newest.Number, s.inDoubt.Number > 0 && bytes.Equal(s.inDoubt.Data, newest.Data):
		// A bucket may yet show the first attempt, and another seal of that number would then be a fork.
		err = s.putSeal(ctx, s.inDoubt)
	case newest.Number > s.last.Number:
		err = s.adopt(ctx, newest)
	}
	if err != nil {
		return err
	}
	s.loaded = true
	s.everLoaded = true
	return nil
}

func (s *Sealer) adopt(ctx context.Context, newest seal.Signed) error {
	a := s.options.Archive
	signed := func(key seal.PrivateKey) bool { return newest.SignedBy(key.Public) }
	if !slices.ContainsFunc(s.options.Keys, signed) {
		err := errors.Newf("none of the keys has signed seal %d of %s, which claims a signature by %q", newest.Number, a, newest.Keys)
		return errors.WithHint(errors.Mark(err, archive.ErrUnusable), "To change the key, give both the old and the new --key until a seal has been stored.")
	}
	unsealed, err := a.Unsealed(ctx, newest)
	if err != nil {
		return err
	}
	s.unsealed = unsealed
	s.goOnFrom(newest)
	s.polled = eventlog.Bounds{}
	return nil
}

// goOnFrom makes a seal the last, with nothing read since.
func (s *Sealer) goOnFrom(last seal.Signed) {
	s.last = last
	s.inDoubt = seal.Signed{}
	s.frames = nil
	s.waitingBytes = 0
	s.next = seal.Seal{
		Cluster: last.Cluster, Generation: last.Generation, Chain: last.Chain,
		Start: last.Start, End: last.End, Bytes: last.Bytes, Snapshot: last.Snapshot, Refusal: last.Refusal,
	}
	s.publish()
}

// refusal returns an error if the last seal is a refusal.
func (s *Sealer) refusal() error {
	if s.last.Refusal == nil {
		return nil
	}
	err := errors.Mark(errors.Newf("refusing to seal since seal %d: %s", s.last.Number, s.last.Refusal), ErrRefused)
	return errors.WithHintf(err, "If the cause is a restore or a repair that you know of, go on with --accept-break %d. The archive keeps the earlier chain.", s.last.Number)
}

// report tells the scheduler of the last seal, so that its retention may remove what that covers.
func (s *Sealer) report(ctx context.Context) {
	if s.log == nil || s.last.Number == 0 || s.options.Now().Sub(s.reported) < reportEvery {
		return
	}
	reporter, ok := s.log.Log.(stream.Reporter)
	if !ok || !s.log.Live() {
		return
	}
	s.reported = s.options.Now()
	if err := reporter.ReportSeal(ctx, s.last.Data); err != nil && ctx.Err() == nil {
		s.warn(err)
	}
}

func (s *Sealer) failed() {
	s.retryAt = s.options.Now().Add(retryEvery)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.failures++
}

// warn logs a trouble that lasts at most once in warnEvery.
func (s *Sealer) warn(err error) {
	now := s.options.Now()
	maps.DeleteFunc(s.warned, func(_ string, at time.Time) bool { return now.Sub(at) >= warnEvery })
	cause := errors.UnwrapAll(err).Error() // The rest names a file, which differs from try to try.
	if _, recent := s.warned[cause]; recent {
		return
	}
	s.warned[cause] = now
	if errors.Is(err, ErrRefused) {
		s.logger.Error("not sealing", "err", err.Error(), "hint", errors.FlattenHints(err))
	} else {
		s.logger.Warn("waiting", "err", err.Error())
	}
}
