package cli

import (
	"cmp"
	"os"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

// storageFlags are the flags that say where a command writes the log.
type storageFlags struct {
	dir  string
	nats natsFlags
}

func (f *storageFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "data-dir", source.DefaultDataDir(),
		"keep the log and the state cache in this `directory` ($BERTH_DATA_DIR, else /var/lib/berth for root and in a pod, else berth in the XDG state directory)")
	flags.StringVar(&f.nats.remote.URL, "nats-url", "", "keep the log on the external NATS at this `URL`; separate several with commas ($BERTH_NATS_URL)")
	flags.IntVar(&f.nats.remote.Replicas, "nats-replicas", 0, "keep this `number` of copies of the log on an external NATS (default 3 on a cluster, 1 on a single server)")
	flags.StringVar(&f.nats.remote.MonitorURL, "nats-monitor-url", "", "ask the NATS monitoring port at this `URL` whether the server syncs each write to disk; separate several with commas")
	flags.BoolVar(&f.nats.remote.AllowUnsynced, "nats-allow-unsynced", false, "accept NATS servers that are known not to sync each write, and so can lose decisions in a power cut")
	f.nats.register(flags)
}

func (f *storageFlags) options() stream.Options {
	remote := f.nats.remote
	// It is not the flag's default, since --help would show its password.
	remote.URL = cmp.Or(remote.URL, os.Getenv("BERTH_NATS_URL"))
	return stream.Options{Dir: f.dir, Remote: remote}
}

// retentionFlags are the flags that say how much history is kept.
type retentionFlags struct {
	retention      store.Retention
	namespaceLimit int64
	sealerKeys     []string
}

func (f *retentionFlags) register(flags *pflag.FlagSet) {
	flags.Func("retention-age", "keep history for this `duration`, such as 72h (default 30d)", func(text string) (err error) {
		f.retention.MaxAge, err = source.ParseAge(text)
		if err == nil && f.retention.MaxAge < time.Second {
			err = errors.New("want a second or more")
		}
		return err
	})
	flags.Func("retention-size", "keep history within this `size`, such as 10Gi (default half of the room on the volume)", func(text string) error {
		size, err := quantity.Parse(text)
		f.retention.MaxBytes = size.Value()
		if err != nil || size.CmpInt64(1<<10) < 0 {
			return errors.New("want a size such as 500Mi or 10Gi")
		}
		return nil
	})
	const usage = "let one namespace's pods and other objects add at most this `size` to the log in an hour (default 1/32 of the history's size, from 8Mi to 256Mi)"
	flags.Func("namespace-log-limit", usage, func(text string) error {
		size, err := quantity.Parse(text)
		if err != nil || size.CmpInt64(1<<20) < 0 || size.CmpInt64(1<<50) > 0 {
			return errors.New("want a size from 1Mi to 1Pi, such as 500Mi")
		}
		f.namespaceLimit = size.Value()
		return nil
	})
	flags.StringVar(&f.retention.ArchiveDir, "archive-dir", "", "write history to this `directory` as bundles before it is removed")
	flags.StringArrayVar(&f.sealerKeys, "sealer-key", nil, "remove no history until a sealer with this public `key`, or the one in this file, has stored it; repeat it while keys change")
}

func (f *retentionFlags) resolve() (store.Retention, error) {
	retention := f.retention
	var err error
	retention.SealerKeys, err = readPublicKeys(f.sealerKeys)
	return retention, errors.Wrap(err, "--sealer-key")
}
