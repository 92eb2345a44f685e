package live

import (
	"log/slog"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

func TestTheReleaseChangesOnceInARollingUpgrade(t *testing.T) {
	const servers = 3
	changes := 0
	tracker := newReleaseTracker(nil, config.Default(config.Catalog{}), slog.New(slog.DiscardHandler), func() { changes++ })
	balancer := rand.New(rand.NewPCG(1, 2))
	for upgraded := range servers + 1 {
		for range 20_000 {
			release := "1.35"
			if balancer.IntN(servers) < upgraded {
				release = "1.36"
			}
			tracker.observe(kubeversion.Choice{Release: release, Found: release})
		}
		choice, _ := tracker.status()
		if upgraded <= 1 && choice.Release != "1.35" || upgraded == servers && choice.Release != "1.36" {
			t.Errorf("with %d servers upgraded, the release is %s", upgraded, choice.Release)
		}
	}
	if changes != 1 {
		t.Errorf("the release changed %d times", changes)
	}
}

func TestAnEpochStartsWithoutAChangeWhileTheServersDiffer(t *testing.T) {
	for _, tc := range []struct {
		minors       []string // the servers' answers, in turn; none is a failure
		logged, want string
	}{
		{minors: []string{"36", "36", "35"}, logged: "1.35", want: "1.35"},
		{minors: []string{"35", "35", "36"}, logged: "1.36", want: "1.36"},
		{minors: []string{"36", "36", "35"}, want: "1.35"},
		{minors: []string{"36"}, logged: "1.35", want: "1.36"},
		{logged: "1.35", want: "1.35"},
		{want: config.NewestRelease()},
	} {
		client := &fakediscovery.FakeDiscovery{Fake: &clienttesting.Fake{}, FakedServerVersion: &version.Info{Major: "1"}}
		asked := 0
		client.AddReactor("get", "version", func(clienttesting.Action) (bool, runtime.Object, error) {
			if len(tc.minors) > 0 {
				client.FakedServerVersion.Minor = tc.minors[asked%len(tc.minors)]
			}
			asked++
			return true, nil, nil
		})
		var last *eventlog.Epoch
		if tc.logged != "" {
			last = &eventlog.Epoch{Release: tc.logged}
		}
		tracker := newReleaseTracker(client, config.Default(config.Catalog{}), slog.New(slog.DiscardHandler), func() {})
		settings, err := tracker.configFor(t.Context(), last)
		if err != nil || settings.Release != tc.want {
			t.Errorf("%+v: got %+v, %v", tc, settings, err)
		}
	}
}
