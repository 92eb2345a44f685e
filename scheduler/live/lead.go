package live

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler/live/internal/election"
)

// runTerms stands by and leads in turn until ctx ends. Each round starts from the log alone, because what an earlier
// term had in memory may never have been acknowledged.
func (r *replica) runTerms(ctx context.Context) error {
	for first := true; ; first = false {
		err := r.standByAndLead(ctx, first)
		fenced := errors.Is(err, eventlog.ErrFenced)
		tailLost, recoveryErr := r.log.Recover(ctx, err)
		switch {
		case recoveryErr != nil:
			return errors.CombineErrors(recoveryErr, err)
		case tailLost:
			r.logger.Warn("the log no longer holds all that this replica had seen; loading it again", "err", err.Error())
		case errors.Is(err, errShadowFenced):
			r.logger.Info("another replica writes the log now; standing by")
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
		// The other replicas get the first try at the lease.
		if err := sleep.For(ctx, r.options.Config.LeaderElection.RetryPeriod.Duration); err != nil {
			return err
		}
	}
}

func (r *replica) standByAndLead(ctx context.Context, first bool) error {
	follower, err := r.keeper.Load(ctx)
	if err != nil {
		return err
	}
	// A log that would be refused must not keep the lease from a replica that could use it.
	cluster, err := r.checkLog(ctx, follower.State())
	if err != nil {
		return err
	}
	if err := r.log.Remember(); err != nil {
		r.logger.Warn("cannot note in the data directory which log it follows", "err", err.Error())
	}
	// The end of ctx stops a standby at once. A leader first finishes what is decided, and keeps the lease meanwhile.
	uncancelled := context.WithoutCancel(ctx)
	if !r.elects() {
		return r.lead(ctx, uncancelled, follower, takeover{mode: r.askedMode(), cluster: cluster, began: time.Now()})
	}
	won := make(chan struct{})
	campaign, leased, err := election.Start(uncancelled, r.candidate(first), func() { close(won) })
	if err != nil {
		return err
	}
	r.campaign.Store(campaign)
	defer r.campaign.Store(nil)
	defer campaign.Resign(uncancelled)

	waiting, cancel := context.WithCancelCause(leased)
	defer cancel(nil)
	stopForwarding := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer stopForwarding()
	s := &standby{replica: r, follower: follower, campaign: campaign, won: won}
	began, err := s.wait(waiting, leased)
	if err == nil {
		cluster, err = r.checkLog(waiting, s.follower.State())
	}
	if err == nil {
		err = r.lead(waiting, leased, s.follower, takeover{mode: eventlog.ModeLive, cluster: cluster, began: began})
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
		o.Eligible = func() error { return nil } // no other replica could reach this log either
	}
	return o
}

// takeover is how a replica comes to write the log.
type takeover struct {
	mode    eventlog.Mode
	cluster types.UID
	began   time.Time
}

// lead writes Epochs until one ends for another reason than a bad attempt, a new release or a shadow's last frames.
func (r *replica) lead(running, leased context.Context, from *store.Follower, how takeover) error {
	for {
		err := r.leadEpoch(running, leased, from, how)
		if errors.Is(err, eventlog.ErrFenced) && how.mode == eventlog.ModeLive && r.elects() {
			// A shadow writes on until it next reads the lease. That is no reason to give the lease up.
			reloaded, loadErr := r.keeper.Load(running)
			if loadErr != nil || reloaded.State().Mode() != eventlog.ModeShadow {
				return err
			}
			r.logger.Info("a shadow was still writing the log; starting again from its end")
			from = reloaded
			continue
		}
		var bad *badAttemptError
		switch {
		case errors.As(err, &bad):
			r.logger.Error("setting a pod aside, and starting again from the log", "pod", bad.Pod.String(), "reason", bad.Reason, "detail", bad.detail)
			r.setAside = append(r.setAside, bad.SetAside)
		case errors.Is(err, errReleaseChanged):
			r.logger.Info("starting a new Epoch, because " + err.Error())
		default:
			return err
		}
		if err := context.Cause(running); err != nil {
			return err
		}
		how.began = time.Now()
		from, err = r.keeper.Load(running)
		if err != nil {
			return err
		}
	}
}
