package election

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	basev1 "k8s.io/component-base/config/v1alpha1"
)

// ErrLost ends a term whose lease could not be renewed, or has another holder.
var ErrLost = errors.New("lost the lease")

// Options describe a candidate.
type Options struct {
	Client   kubernetes.Interface
	Config   basev1.LeaderElectionConfiguration
	Identity Identity
	// PrivateLog says that this process has its log locked, so no live holder can share it.
	PrivateLog bool
	// Restarted says that a holder on this host with this private log can only be a process that is dead.
	Restarted bool
	// Eligible is asked before each write to the lease. While it fails, the lease is not taken,
	// and once it has failed for the renew deadline, the lease is not renewed either.
	Eligible func() error
	Logger   *slog.Logger
}

// Check says what is wrong with the settings of an election.
func Check(c basev1.LeaderElectionConfiguration) error {
	lease, renew, retry := c.LeaseDuration.Duration, c.RenewDeadline.Duration, c.RetryPeriod.Duration
	switch {
	case c.ResourceLock != leases && c.ResourceLock != configMaps && c.ResourceLock != endpoints:
		return errors.Newf("leader election: the resource lock is %q: want %s, %s or %s", c.ResourceLock, leases, configMaps, endpoints)
	case c.ResourceName == "" || c.ResourceNamespace == "":
		return errors.New("leader election: the lock needs a resource name and namespace")
	case retry <= 0:
		return errors.Newf("leader election: the retry period, %v, must be positive", retry)
	case renew <= time.Duration(leaderelection.JitterFactor*float64(retry)):
		return errors.Newf("leader election: the renew deadline, %v, must be more than %v times the retry period, %v", renew, leaderelection.JitterFactor, retry)
	case lease <= renew:
		return errors.Newf("leader election: the lease duration, %v, must be more than the renew deadline, %v", lease, renew)
	}
	return nil
}

// Campaign is one wait for the lease, and the term that follows.
type Campaign struct {
	options    Options
	lock       *watchedLock
	end        context.CancelCauseFunc
	stopped    chan struct{}
	standingBy atomic.Bool
	foreign    chan bool
}

// Start campaigns until Resign, and calls won when it has the lease. The context that it returns
// ends with ErrLost when the lease does, or with the reason why this replica is refused.
func Start(ctx context.Context, options Options, won func()) (*Campaign, context.Context, error) {
	c := &Campaign{options: options, stopped: make(chan struct{}), foreign: make(chan bool, 1)}
	c.lock = &watchedLock{Interface: newLock(&options), campaign: c}
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: c.lock, Name: options.Config.ResourceName,
		LeaseDuration: options.Config.LeaseDuration.Duration, RenewDeadline: options.Config.RenewDeadline.Duration, RetryPeriod: options.Config.RetryPeriod.Duration,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { won() }, OnStoppedLeading: func() { c.end(ErrLost) }},
	})
	if err != nil {
		return nil, nil, errors.Wrap(err, "leader election")
	}
	ctx, c.end = context.WithCancelCause(ctx)
	go func() {
		defer close(c.stopped)
		// V(1) leaves the elector its errors, and keeps it from repeating what this package says.
		elector.Run(logr.NewContext(ctx, logr.FromSlogHandler(options.Logger.Handler()).V(1)))
	}()
	return c, ctx, nil
}

// StandingBy reports whether the lease has another holder, whom this replica may rightly succeed.
func (c *Campaign) StandingBy() bool { return c.standingBy.Load() }

// Foreign says, after each reading of the lease, whether it is held by a scheduler that is no Berth. It keeps only the
// latest answer.
func (c *Campaign) Foreign() <-chan bool { return c.foreign }

// noteHolder cannot block, since only the elector's goroutine sends.
func (c *Campaign) noteHolder(holder string) {
	select {
	case <-c.foreign:
	default:
	}
	_, isBerth := parseIdentity(holder)
	c.foreign <- holder != "" && !isBerth
}

// Resign ends the campaign, and frees the lease so that a standby need not wait it out. The writer must have stopped.
func (c *Campaign) Resign(ctx context.Context) {
	c.end(context.Canceled)
	<-c.stopped
	ctx, cancel := context.WithTimeout(ctx, c.options.Config.RenewDeadline.Duration/2)
	defer cancel()
	switch released, err := c.lock.release(ctx); {
	case released:
		c.options.Logger.Info("released the lease", "lease", c.lock.Describe())
	case err != nil && c.lock.held:
		c.options.Logger.Warn("the lease could not be released, and will expire", "lease", c.lock.Describe(), "err", err.Error())
	}
}
