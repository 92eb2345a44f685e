package election

import (
	"context"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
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
		l.held = step.held
		outage = nil
		if step.down {
			outage = errors.New("down")
		}
		if err := l.eligible(began.Add(time.Duration(step.second) * time.Second)); (err == nil) != step.want {
			t.Errorf("%+v: %v", step, err)
		}
	}
}

func TestTheWinnerNoLongerStandsBy(t *testing.T) {
	c := &Campaign{options: Options{Eligible: func() error { return nil }}}
	c.standingBy.Store(true)
	write := func(context.Context, resourcelock.LeaderElectionRecord) error { return nil }
	if err := (&watchedLock{campaign: c}).writeIfEligible(t.Context(), resourcelock.LeaderElectionRecord{}, write); err != nil || c.StandingBy() {
		t.Errorf("standing is %v: %v", c.StandingBy(), err)
	}
}

func TestReleaseOutlastsALateRenewal(t *testing.T) {
	client := fake.NewClientset()
	options := &Options{Client: client}
	options.Config.ResourceNamespace, options.Config.ResourceName = "kube-system", "berth"
	l := &watchedLock{Interface: newLock(options)}
	if err := l.Interface.Create(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: l.Identity()}); err != nil {
		t.Fatal(err)
	}
	updates := 0
	client.PrependReactor("update", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		updates++
		return updates == 1, nil, apierrors.NewConflict(action.GetResource().GroupResource(), "berth", errors.New("it was renewed"))
	})
	released, err := l.release(t.Context())
	if record, _, _ := l.Interface.Get(t.Context()); !released || err != nil || record.HolderIdentity != "" {
		t.Errorf("released is %v, and the holder %q: %v", released, record.HolderIdentity, err)
	}
}
