package live

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// replica is one process's scheduler, from start to stop.
type replica struct {
	options  Options
	logger   *slog.Logger
	clients  clients
	recorder *recorder.Recorder
	outside  *outside
	log      *stream.Stream
	keeper   *store.Keeper
}

// Run schedules until ctx ends, then finishes what is decided and returns nil.
func Run(ctx context.Context, options Options) (err error) {
	if options.Config == nil {
		options.Config = config.Default(options.Registry.Catalog())
	}
	r := &replica{options: options, logger: cmp.Or(options.Logger, slog.Default())}
	if r.clients, err = newClients(&options); err != nil {
		return err
	}
	r.recorder = recorder.New(r.clients.main, recorder.Options{
		Informers: options.Informers, Annotations: options.Registry.Annotations(), Logger: r.logger,
		KeepWhole: !options.Shadow && keepWhole(options.Config, options.Registry),
	})
	if r.outside, err = newOutside(options.Config, options.Registry, r.recorder); err != nil {
		return err
	}
	defer r.outside.close()
	var group sync.WaitGroup
	defer group.Wait()
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	group.Go(func() { r.recorder.Run(background) })
	if r.log, err = stream.Open(ctx, options.Storage); err != nil {
		return err
	}
	defer r.log.Close()
	if options.Serving.Address != "" {
		listener, err := net.Listen("tcp", options.Serving.Address)
		if err != nil {
			return errors.WithStack(err)
		}
		defer listener.Close()
		go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("ok")) }))
	}
	r.keeper = store.Open(r.log, store.Options{Dir: options.Storage.Dir, Retention: options.Retention, Capacity: r.log.Capacity, Logger: r.logger})
	defer r.keeper.Close()
	f, err := r.keeper.Load(ctx)
	if err != nil {
		return err
	}
	system, err := r.clients.main.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return errors.WithStack(err)
	}
	host, _ := os.Hostname()
	frames := map[uint64]eventlog.Hash{}
	for _, open := range f.State().OpenDecisions() {
		frame, err := eventlog.Locate(ctx, r.log, open.Seq)
		if err != nil {
			return err
		}
		frames[open.Seq] = frame.Hash
	}
	t := &term{replica: r, state: f.State(), feed: r.recorder.Open(f.State().Highest), stop: ctx.Done()}
	defer t.feed.Close()
	mode := eventlog.ModeLive
	if options.Shadow {
		mode = eventlog.ModeShadow
	}
	t.writer, err = writer.New(writer.Options{
		State: f.State(), Position: f.Position(), Frames: frames, Kinds: t.feed.Kinds(), Log: r.log, Now: time.Now,
		Epoch: eventlog.Epoch{Identity: host, Version: scheduler.Version(), Rules: scheduler.Rules, Mode: mode,
			Cluster: string(system.UID), Config: options.Config.Encode(), Break: r.log.Break(f.Position())},
		Core: scheduler.Options{Registry: options.Registry},
		Binder: binder.Options{Client: r.clients.main, EventClient: r.clients.events, Extensions: r.outside.extensions(), Identity: host, Window: r.clients.window()},
	})
	if err != nil {
		return err
	}
	r.keeper.SetLeading(true)
	return t.run(background)
}
