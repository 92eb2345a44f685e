package election

import (
	"context"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func TestOnlyTheHolderRidesOutAnOutage(t *testing.T) {
	var outage error
	c := &Campaign{options: Options{Eligible: func() error { return outage }}}
	c.options.Config.RenewDeadline.Duration = 10 * time.Second
	l, began := &watchedLock{campaign: c}, time.Now()
	for _, step := range []struct {
		second           int
		held, down, want bool
	}{
		{0, false, true, false},
		{1, false, false, true},
		{2, true, true, true},
		{11, true, true, true},
		{12, true, true, false},
		{13, true, false, true},
		{14, true, true, true},
	} {
		if l.held, outage = step.held, nil; step.down {
			outage = errors.New("down")
		}
		if err := l.eligible(began.Add(time.Duration(step.second) * time.Second)); (err == nil) != step.want {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

func TestTheWinnerNoLongerStandsBy(t *testing.T) {
	c := &Campaign{options: Options{Eligible: func() error { return nil }}}
	c.standing.Store(true)
	write := func(context.Context, resourcelock.LeaderElectionRecord) error { return nil }
	if err := (&watchedLock{campaign: c}).claim(t.Context(), resourcelock.LeaderElectionRecord{}, write); err != nil || c.Standing() {
		t.Errorf("standing is %v: %v", c.Standing(), err)
	}
}
