package live

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// warnEvery is the least time between two warnings about the same trouble.
const warnEvery = 10 * time.Second

// leadEpoch writes one Epoch on from the log's end. When running ends, it finishes what is decided and returns. When
// leased ends, it returns at once. When the API server's release changes, it finishes too, and returns errReleaseChanged.
func (r *replica) leadEpoch(running, leased context.Context, from *store.Follower, how takeover) error {
	state, position := from.State(), from.Position()
	frames, err := r.framesOfOpen(running, state)
	if err != nil {
		return err
	}
	logBreak, err := r.describeBreak(running, state, position)
	if err != nil {
		return err
	}
	last, _ := state.Epoch()
	settings, err := r.releases.configFor(running, last)
	if err != nil {
		return err
	}
	current, stop := r.releases.whileRelease(running, settings.Release)
	defer stop()
	t := &term{
		replica: r, takeover: how, state: state, feed: r.recorder.Open(state.Highest), stop: current.Done(),
		unread: kubeversion.NewUnreadFields(settings),
	}
	defer t.feed.Close()
	role := "leading"
	if t.waiting() {
		role = "recording as a shadow while another scheduler holds the lease"
	}
	r.logger.Info(role, "identity", r.identity.Process(), "epoch", state.Seq()+1, "kubernetes", settings.Release, "openDecisions", len(frames))
	attempts := r.metrics.Attempts(settings, state)
	t.writer, err = writer.New(writer.Options{
		State: state, Position: position, Frames: frames, Kinds: t.feed.Kinds(), Log: measuredLog{r}, Now: time.Now,
		SetAside: r.setAside,
		Epoch: eventlog.Epoch{
			Identity: r.identity.Process(), Version: scheduler.Version(), Rules: scheduler.Rules, Release: settings.Release, Mode: how.mode,
			Cluster: string(how.cluster), Config: settings.Encode(), Break: logBreak,
		},
		Core: scheduler.Options{Registry: r.options.Registry, Trying: t.watchdog.trying}, Binder: r.binderOptions(), Attempted: attempts.Attempted,
		NamespaceLimit: r.namespaceLimit, Limiting: r.warnOfLimit,
		Logged: func(e eventlog.Event) {
			if t.syncedAt == 0 && e.Body.Type() == eventlog.TypeSynced {
				t.syncedAt = e.Seq
				t.syncedTime = e.Time
			}
			attempts.Logged(e)
			t.printEvent(e)
		},
		Folded: func(core *scheduler.Core, e eventlog.Event) {
			t.reportOverfill(core, e)
			t.warnOfUnreadFields(core, e)
		},
	})
	if err != nil {
		return err
	}
	r.keeper.SetLeading(true)
	defer r.keeper.SetLeading(false)
	err = t.run(leased)
	if err == nil && running.Err() == nil {
		return context.Cause(current)
	}
	return err
}

// askedMode is the mode in which the replica was asked to run.
func (r *replica) askedMode() eventlog.Mode {
	if r.options.Shadow {
		return eventlog.ModeShadow
	}
	return eventlog.ModeLive
}

// framesOfOpen finds the frame of each decision that is still to be carried out, since a binding names it.
func (r *replica) framesOfOpen(ctx context.Context, state *projector.State) (map[uint64]eventlog.Hash, error) {
	frames := map[uint64]eventlog.Hash{}
	var frame eventlog.Frame
	for _, open := range state.OpenDecisions() {
		if open.Result != 0 {
			continue
		}
		if !frame.Ends(open.Seq) {
			err := r.whenLogIsUp(ctx, func() (err error) {
				frame, err = locateRecent(ctx, r.log, open.Seq)
				return err
			})
			// A decision may outlive retention. Its annotation then has its number and no hash.
			if err != nil && !errors.Is(err, eventlog.ErrPurged) {
				return nil, errors.Wrapf(err, "finding the open decision %d", open.Seq)
			}
		}
		frames[open.Seq] = frame.Hash
	}
	return frames, nil
}

// whenLogIsUp repeats a call for as long as it fails because the log is unavailable.
func (r *replica) whenLogIsUp(ctx context.Context, call func() error) error {
	for {
		err := call()
		if !stream.Unavailable(err) {
			return err
		}
		r.logger.Warn("waiting for the log", "err", err.Error())
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (r *replica) binderOptions() binder.Options {
	var warned time.Time
	o := binder.Options{
		Client: r.clients.main, Poster: r.clients.poster, PatchGroup: r.groupPatcher(), Identity: r.host, Window: r.clients.window(),
		Retrying: func(seq uint64, pod eventlog.Key, err error) {
			r.metrics.BinderRetries.Inc()
			if time.Since(warned) >= warnEvery {
				warned = time.Now()
				r.logger.Warn("waiting for the API server to answer", "decision", seq, "pod", pod.String(), "err", err.Error())
			}
		},
		Refused:        func(webhook string) { r.metrics.AdmissionRefusals.WithLabelValues(webhook).Inc() },
		ClaimCreated:   r.metrics.ClaimCreated,
		DevicesAwaited: r.metrics.DevicesAwaited,
	}
	if r.external != nil {
		o.Extensions = r.external.extensions()
	}
	return o
}

// measuredLog is the replica's log, with the metrics of each append.
type measuredLog struct{ *replica }

func (l measuredLog) Append(ctx context.Context, frame eventlog.Frame) error {
	start := time.Now()
	if err := l.log.Append(ctx, frame); err != nil {
		return err
	}
	l.metrics.AppendSeconds.Observe(time.Since(start).Seconds())
	l.metrics.AppendedBytes.Add(float64(len(frame.Data)))
	return nil
}
