package live

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/live/internal/election"
	"github.com/berth-scheduler/berth/scheduler/live/internal/metrics"
)

// blockProfileNanoseconds samples blocking sparsely enough to leave on, as a configuration file does by default.
const blockProfileNanoseconds = 1_000_000

// replica is one process's scheduler, from start to stop.
type replica struct {
	// Of options.Config, the gates and the profiles' plugins and arguments may be those of another release. An Epoch has its own.
	options  Options
	releases *releaseTracker
	logger   *slog.Logger
	host     string
	secure   *tls.Config
	clients  clients
	metrics  *metrics.Metrics
	recorder *recorder.Recorder
	contact  *contact
	external *external // nil in shadow mode

	// The listeners read these three only once opened is set.
	log      *stream.Stream
	keeper   *store.Keeper
	identity election.Identity
	opened   atomic.Bool

	setAside []eventlog.SetAside // the pods that ended a term, until the next has logged them

	campaign atomic.Pointer[election.Campaign]
	term     atomic.Pointer[term]
}

// Run schedules until ctx ends, then finishes what is decided, releases the lease and returns nil.
//
// It waits, and says so, while the API server or the log is down, and stands by again after it
// loses the lease. It returns an error for what waiting cannot cure, such as a damaged log.
func Run(ctx context.Context, options Options) error {
	r, err := newReplica(options)
	if err != nil {
		return err
	}
	if r.external != nil {
		defer r.external.close()
	}
	r.logStart()
	r.releases.warnAtStart()
	err = r.run(ctx)
	stoppedByCaller := ctx.Err() != nil && errors.IsAny(err, ctx.Err(), context.Cause(ctx))
	if stoppedByCaller {
		return nil
	}
	return err
}

func newReplica(options Options) (r *replica, err error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.Storage.Logger = cmp.Or(options.Storage.Logger, options.Logger)
	options.Storage.RetentionBytes = options.Retention.MaxBytes
	if options.Config == nil {
		options.Config = config.Default(options.Registry.Catalog())
	}
	r = &replica{options: options, logger: options.Logger}
	if options.Storage.Dir == "" {
		return nil, errors.WithHint(errors.New("no data directory is given"), "set --data-dir, or Storage.Dir in live.Options")
	}
	if r.elects() {
		if err := election.Check(options.Config.LeaderElection); err != nil {
			return nil, err
		}
	}
	r.host, err = os.Hostname()
	if err != nil {
		return nil, errors.Wrap(err, "naming this replica")
	}
	r.secure, err = options.Serving.tls()
	if err != nil {
		return nil, err
	}
	r.metrics = metrics.New(options.Config, r.reading)
	r.clients, err = newClients(&options, r.metrics.Transport)
	if err != nil {
		return nil, err
	}
	r.recorder = recorder.New(r.clients.main, recorder.Options{
		Aside: r.clients.aside, Needed: neededKinds(options.Config),
		Informers: options.Informers, Annotations: options.Registry.Annotations(), Logger: r.logger,
		KeepWhole: !options.Shadow && keepWhole(options.Config, options.Registry), SkipDevices: !options.Config.Gates.DynamicResourceAllocation,
	})
	r.contact = newContact(r.clients.main.Discovery().RESTClient())
	r.releases = newReleaseTracker(r.clients.version.Discovery(), options.Config, r.logger, r.recorder.Rediscover)
	if !options.Shadow {
		r.external, err = newExternal(options.Config, options.Registry, r.recorder)
	}
	return r, err
}

func (r *replica) elects() bool {
	return !r.options.Shadow && *r.options.Config.LeaderElection.LeaderElect
}

// embedded reports whether the log is in the data directory, and so this process's alone.
func (r *replica) embedded() bool { return r.options.Storage.Remote.URL == "" }

func (r *replica) logStart() {
	c := r.options.Config
	lease := "none"
	if e := c.LeaderElection; r.elects() {
		lease = e.ResourceLock + "/" + e.ResourceNamespace + "/" + e.ResourceName
	}
	r.logger.Info("starting", "version", scheduler.Version(), "mode", r.askedMode().String(),
		"schedulers", strings.Join(c.ProfileNames(), ","), "lease", lease, "log", r.options.Storage.String())
}

func (r *replica) run(ctx context.Context) error {
	if c := r.options.Config; c.EnableProfiling && c.EnableContentionProfiling {
		runtime.SetBlockProfileRate(blockProfileNanoseconds)
	}
	// The lists load beside the log, and the watches outlast ctx for as long as a drain needs them.
	var recording sync.WaitGroup
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	recording.Go(func() { r.recorder.Run(background) })
	recording.Go(func() { r.releases.run(background) })
	recording.Go(func() { r.contact.run(background) })
	defer recording.Wait()
	defer cancel()
	defer r.close()

	// An embedded log is opened before the ports, so that a second process on one directory is told of that, and not of
	// a port in use. But an external log may be down for long, or a disk full, and probes need answers meanwhile.
	if r.embedded() {
		if err := r.open(ctx); err != nil && !stream.OutOfRoom(err) {
			return err
		}
	}
	servers, err := r.listen(ctx)
	defer closeAll(servers)
	if err == nil && !r.opened.Load() {
		err = r.openOnceThereIsRoom(ctx)
	}
	if err != nil {
		return err
	}
	return r.runTerms(ctx)
}

func (r *replica) openOnceThereIsRoom(ctx context.Context) error {
	const triesPerWarning = 10
	for try := 0; ; try++ {
		err := r.open(ctx)
		if !stream.OutOfRoom(err) {
			return err
		}
		if try%triesPerWarning == 0 {
			r.logger.Warn("waiting for the log", "err", err.Error())
		}
		if err := sleep.For(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (r *replica) open(ctx context.Context) error {
	o := &r.options
	dir, err := filepath.Abs(o.Storage.Dir)
	if err != nil {
		return errors.Wrap(err, "finding the data directory")
	}
	r.log, err = stream.Open(ctx, o.Storage)
	if err != nil {
		return err
	}
	name := r.log.ID()
	if r.embedded() {
		name += dir // a copy of a directory is another log
	}
	r.identity = election.NewIdentity(r.host, name)
	r.keeper = store.Open(r.log, store.Options{
		Dir: o.Storage.Dir, Retention: o.Retention, Logger: r.logger,
		Room: r.log.Room, Full: r.log.Full, Held: r.log.Held, Seals: r.log.ReportedSeals,
	})
	r.opened.Store(true)
	return r.answerLiveness()
}

func (r *replica) close() {
	if !r.opened.Load() {
		return
	}
	r.keeper.Close()
	if err := r.log.Close(); err != nil {
		r.logger.Error("closing the log", "err", err.Error())
	}
}
