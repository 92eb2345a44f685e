package live

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"k8s.io/client-go/discovery"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

const (
	askVersionEvery = 5 * time.Second
	versionTimeout  = 5 * time.Second

	// During an upgrade, the servers behind one address give different answers. Another release is therefore believed
	// only after a long run of equal answers, which a mixture all but never gives, and then never in both directions.
	answersToChange = 30
	confirmEvery    = 250 * time.Millisecond
	// answersToStart is fewer, because no pod is scheduled meanwhile.
	answersToStart = 8
)

// errReleaseChanged ends an Epoch whose rules are no longer those of the API server.
var errReleaseChanged = errors.New("the API server's release has changed")

// releaseTracker follows the API server's release, on a leader and on a standby alike.
type releaseTracker struct {
	client   discovery.DiscoveryInterface
	base     *config.Config // as the user gave it
	logger   *slog.Logger
	upgraded func()        // called when the server's release changes, in either direction
	changed  chan struct{} // receives after the same

	mu        sync.Mutex
	server    kubeversion.Choice // zero until the server has answered
	candidate string             // another release that the latest answers gave
	streak    int                // how many of them in a row
	warned    []string
}

func newReleaseTracker(client discovery.DiscoveryInterface, base *config.Config, logger *slog.Logger, upgraded func()) *releaseTracker {
	return &releaseTracker{client: client, base: base, logger: logger, upgraded: upgraded, changed: make(chan struct{}, 1)}
}

// run asks the API server until ctx ends.
func (t *releaseTracker) run(ctx context.Context) {
	for {
		delay := askVersionEvery
		answer, err := t.ask(ctx)
		if err == nil { // The recorder reports an outage.
			inDoubt := t.observe(answer)
			if inDoubt {
				delay = confirmEvery
			}
		}
		if err := sleep.For(ctx, delay); err != nil {
			return
		}
	}
}

func (t *releaseTracker) ask(ctx context.Context) (kubeversion.Choice, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	return kubeversion.OfServer(ctx, t.client)
}

// observe takes one answer, and reports whether more are needed to believe it.
func (t *releaseTracker) observe(answer kubeversion.Choice) (inDoubt bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if answer.Found != t.candidate {
		t.candidate = answer.Found
		t.streak = 0
	}
	t.streak++
	if t.server.Found == "" || t.streak >= answersToChange {
		t.believe(answer)
	}
	return answer.Found != t.server.Found
}

// believe takes an answer as the server's release. The caller holds the lock.
func (t *releaseTracker) believe(answer kubeversion.Choice) {
	previous := t.server
	if answer.Found == previous.Found {
		return
	}
	t.server = answer
	t.streak = 0
	choice := t.choiceLocked()
	t.logger.Info("following Kubernetes", "release", choice.Release, "why", choice.Reason)
	switch {
	case t.base.Pinned && answer.Found != t.base.Release:
		t.logger.Warn("--kubernetes " + t.base.Release + " is not the cluster's release: " + answer.Reason)
	case answer.OutOfRange():
		t.logger.Warn(answer.Warning())
	}
	// A failure is reported by the Epoch that needs the configuration.
	settings, err := t.base.ForRelease(choice.Release)
	if err == nil {
		t.warnOnce(settings.Warnings)
	}
	if previous.Found != "" {
		t.upgraded()
	}
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// warnAtStart gives those of the configuration's warnings that do not have to wait until the release is known.
func (t *releaseTracker) warnAtStart() {
	warnings := slices.Clone(t.base.Warnings)
	newest, err := t.base.ForRelease(config.NewestRelease())
	if err == nil && !t.base.Pinned {
		warnings = slices.DeleteFunc(warnings, func(w string) bool { return !slices.Contains(newest.Warnings, w) })
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.warnOnce(warnings)
}

func (t *releaseTracker) warnOnce(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(t.warned, warning) {
			t.warned = append(t.warned, warning)
			t.logger.Warn(warning)
		}
	}
}

// status returns the release that this replica would decide by and the server's. Each is zero while it is not known.
func (t *releaseTracker) status() (choice, server kubeversion.Choice) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.choiceLocked(), t.server
}

func (t *releaseTracker) choiceLocked() kubeversion.Choice {
	if t.base.Pinned {
		return kubeversion.Asked(t.base.Release)
	}
	return t.server
}

// configFor returns the configuration for the Epoch that follows last, which is nil in a new log.
func (t *releaseTracker) configFor(ctx context.Context, last *eventlog.Epoch) (*config.Config, error) {
	var logged string
	if last != nil {
		rules, err := config.RulesOf(last)
		if err != nil {
			return nil, err
		}
		logged = rules.Release
	}
	choice, _ := t.status()
	if t.base.Pinned || logged != "" && choice.Release == logged {
		return t.base.ForRelease(choice.Release)
	}
	answer, err := t.sample(ctx, logged)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.believe(answer)
	}
	release := cmp.Or(t.server.Release, logged, config.NewestRelease())
	if t.server.Release == "" {
		t.logger.Warn("cannot tell the cluster's release; --kubernetes sets it", "assuming", release, "err", err.Error())
	}
	settings, err := t.base.ForRelease(release)
	if err == nil {
		t.warnOnce(settings.Warnings)
	}
	return settings, err
}

// sample asks several times, so that a restart or a failover in the middle of an upgrade does not change the release.
// It returns the log's release if any server has it, and otherwise the oldest.
func (t *releaseTracker) sample(ctx context.Context, logged string) (oldest kubeversion.Choice, _ error) {
	for range answersToStart {
		answer, err := t.ask(ctx)
		if err != nil || answer.Release == logged {
			return answer, err
		}
		if oldest.Release == "" || !config.Reached(answer.Release, oldest.Release) {
			oldest = answer
		}
	}
	return oldest, nil
}

// whileRelease returns a context that ends with errReleaseChanged once another release applies.
// Only one may exist at a time: stop ends it, and waits until it listens no more.
func (t *releaseTracker) whileRelease(parent context.Context, release string) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	var listening sync.WaitGroup
	listening.Go(func() {
		for ctx.Err() == nil {
			choice, _ := t.status()
			if choice.Release != "" && choice.Release != release {
				cancel(errReleaseChanged)
			}
			select {
			case <-t.changed:
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		listening.Wait()
	}
}
