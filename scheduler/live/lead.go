package live

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler/live/internal/election"
)

// serveTerms stands by and leads in turn until ctx ends. Each turn starts from the log alone:
// whatever a term that ended badly had in memory may never have been acknowledged.
func (r *replica) serveTerms(ctx context.Context) error {
	for first := true; ; first = false {
		err := r.turn(ctx, first)
		fenced := errors.Is(err, eventlog.ErrFenced)
		tailLost, recoveryErr := r.log.Recover(ctx, err)
		switch {
		case recoveryErr != nil:
			return errors.CombineErrors(recoveryErr, err)
		case tailLost:
			r.logger.Warn("the log no longer holds all that this replica had seen; loading it again", "err", err.Error())
		case fenced && !r.elects():
			return errors.WithHint(err, "Another process writes this log. Stop it, or turn leader election on for both.")
		case fenced:
			r.metrics.Fenced.Inc()
			r.logger.Warn("fenced: another replica has written to the log; standing by", "err", err.Error())
		case errors.Is(err, election.ErrLost):
			r.logger.Warn("lost the lease; standing by")
		default:
			return err
		}
		// Give the others the first try.
		if err := sleep.For(ctx, r.options.Config.LeaderElection.RetryPeriod.Duration); err != nil {
			return err
		}
	}
}

func (r *replica) turn(ctx context.Context, first bool) error {
	follower, err := r.keeper.Load(ctx)
	if err != nil {
		return err
	}
	// A log that would be refused must not keep the lease from a replica that could use it.
	cluster, err := r.admit(ctx, follower.State())
	if err != nil {
		return err
	}
	if err := r.log.Remember(); err != nil {
		r.logger.Warn("cannot note in the data directory which log it follows", "err", err.Error())
	}
	// A stop ends a wait at once, but a term only by its drain, for which the lease is kept.
	lasting := context.WithoutCancel(ctx)
	if !r.elects() {
		return r.lead(ctx, lasting, follower, cluster, time.Now())
	}
	won := make(chan struct{})
	campaign, tenure, err := election.Start(lasting, r.candidate(first), func() { close(won) })
	if err != nil {
		return err
	}
	r.campaign.Store(campaign)
	defer r.campaign.Store(nil)
	defer campaign.Resign(lasting)

	waiting, cancel := context.WithCancelCause(tenure)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	began, err := standBy(waiting, follower, won)
	if err == nil {
		cluster, err = r.admit(waiting, follower.State())
	}
	if err == nil {
		err = r.lead(waiting, tenure, follower, cluster, began)
	}
	if errors.Is(err, context.Canceled) && waiting.Err() != nil {
		return context.Cause(waiting)
	}
	return err
}

func (r *replica) candidate(first bool) election.Options {
	o := election.Options{
		Client: r.clients.lease, Config: r.options.Config.LeaderElection, Identity: r.identity, Logger: r.logger,
		PrivateLog: r.embedded(), Restarted: r.embedded() && first, Eligible: r.log.Ready,
	}
	if r.embedded() {
		o.Eligible = func() error { return nil } // nobody else could do better
	}
	return o
}

// standBy follows the log until the lease is won, and then to its end. It returns when that was.
func standBy(ctx context.Context, follower *store.Follower, won <-chan struct{}) (time.Time, error) {
	following, cancel := context.WithCancel(ctx)
	defer cancel()
	followed := make(chan error, 1)
	go func() { followed <- follower.Run(following) }()
	select {
	case <-won:
		began := time.Now()
		cancel()
		if err := <-followed; err != nil {
			return began, err
		}
		return began, follower.CatchUp(ctx)
	case err := <-followed:
		if err == nil {
			err = ctx.Err()
		}
		return time.Time{}, err
	}
}
