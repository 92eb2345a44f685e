package live

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler/live/internal/election"
)

// heartbeatsPerLease is how often in one lease duration a waiting shadow makes sure that a shared log has grown.
const heartbeatsPerLease = 4

// errShadowFenced marks the end of a waiting replica's time as the shadow. It is no fault: only one can record.
var errShadowFenced = errors.New("another replica writes the log")

// standby is a replica that waits for the lease.
type standby struct {
	*replica
	follower *store.Follower
	campaign *election.Campaign
	won      chan struct{} // closed when the lease is won

	// The log had grown to head at about the time grew.
	head eventlog.Position
	grew time.Time
}

// wait follows the log until the lease is won, and records as a shadow while the holder is no Berth. It then reads
// the log to its end, and returns the time at which it noticed the win. leased ends with the campaign.
func (s *standby) wait(ctx, leased context.Context) (time.Time, error) {
	for {
		won, err := s.follow(ctx)
		began := time.Now()
		if err == nil {
			err = s.follower.CatchUp(ctx)
		}
		if err != nil || won {
			return began, err
		}
		if !s.mayRecord() {
			continue
		}
		if err := s.record(ctx, leased); err != nil {
			return began, err
		}
		s.follower, err = s.keeper.Load(ctx)
		if err != nil {
			return began, err
		}
	}
}

// follow follows the log until the lease is won, or is read and found in the hands of a scheduler that is no Berth.
func (s *standby) follow(ctx context.Context) (won bool, err error) {
	if s.hasWon() {
		return true, nil
	}
	following, cancel := context.WithCancel(ctx)
	defer cancel()
	followed := make(chan error, 1)
	go func() { followed <- s.follower.Run(following) }()
	for {
		select {
		case <-s.won:
			cancel()
			return true, <-followed
		case foreign := <-s.campaign.Foreign():
			if foreign {
				cancel()
				return false, <-followed
			}
		case err := <-followed:
			if err == nil {
				err = ctx.Err()
			}
			return false, err
		}
	}
}

func (s *standby) hasWon() bool {
	select {
	case <-s.won:
		return true
	default:
		return false
	}
}

// mayRecord reports whether this replica should be the shadow. On a shared log that falls to the first that comes, and
// to the next only when the log has not grown for a whole lease duration.
func (s *standby) mayRecord() bool {
	if s.embedded() {
		return true
	}
	head := s.follower.Position()
	if head != s.head {
		s.head = head
		s.grew = time.Now()
	}
	silent := time.Since(s.grew) >= s.options.Config.LeaderElection.LeaseDuration.Duration
	vacant := s.follower.State().Mode() != eventlog.ModeShadow || silent
	return vacant && s.recorder.Status() == nil
}

// record writes the log as a shadow, until the lease is this or another Berth's. It uses the follower up.
func (s *standby) record(ctx, leased context.Context) error {
	cluster, err := s.checkLog(ctx, s.follower.State())
	if err != nil {
		return err
	}
	recording, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		s.awaitHandover(recording)
		stop()
	})
	defer watching.Wait()
	defer stop()
	err = s.lead(recording, leased, s.follower, takeover{mode: eventlog.ModeShadow, cluster: cluster, began: time.Now()})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, eventlog.ErrFenced):
		return errors.Mark(err, errShadowFenced)
	case errors.Is(err, context.Canceled) && recording.Err() != nil:
		return nil
	default:
		return err
	}
}

// awaitHandover returns when the other scheduler no longer holds the lease, or ctx ends.
func (s *standby) awaitHandover(ctx context.Context) {
	for foreign := true; foreign; {
		select {
		case foreign = <-s.campaign.Foreign():
		case <-s.won:
			return
		case <-ctx.Done():
			return
		}
	}
}

// waiting reports whether the term is that of a shadow which waits for the lease, and so is no leader.
func (t *term) waiting() bool { return t.mode == eventlog.ModeShadow && t.elects() }

// startHeartbeat sets t.heartbeat if other replicas must be able to tell a quiet cluster from a shadow that has died.
func (t *term) startHeartbeat() (stop func()) {
	if !t.waiting() || t.embedded() {
		return func() {}
	}
	ticker := time.NewTicker(t.options.Config.LeaderElection.LeaseDuration.Duration / heartbeatsPerLease)
	t.heartbeat = ticker.C
	return ticker.Stop
}

// beat logs a Tick if nothing was logged since the last beat. A shadow that cannot see the cluster stays silent, so
// that another takes its place.
func (t *term) beat() {
	if t.state.Seq() == t.lastBeat && t.recorder.Status() == nil {
		t.writer.Tick()
	}
	t.lastBeat = t.state.Seq()
}
