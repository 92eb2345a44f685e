package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/source"
)

// natsFlags are the flags that reach a stream on an external server, apart from its URL.
type natsFlags struct{ remote stream.Remote }

// register also takes each from the environment, so that a command run in the scheduler's pod needs none.
func (f *natsFlags) register(flags *pflag.FlagSet) {
	add := func(value *string, name, usage string) {
		variable := "BERTH_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flags.StringVar(value, name, os.Getenv(variable), usage+" ($"+variable+")")
	}
	add(&f.remote.Stream, "nats-stream", "on an external NATS, use the stream with this `name` and not "+stream.DefaultName)
	add(&f.remote.Credentials, "nats-creds", "sign in to NATS with this credentials `file`")
	add(&f.remote.NKey, "nats-nkey", "sign in to NATS with the NKey seed in this `file`")
	add(&f.remote.CA, "nats-ca", "trust the authority in this PEM `file` to sign the certificate of NATS")
	add(&f.remote.Cert, "nats-cert", "show NATS the client certificate in this PEM `file`")
	add(&f.remote.Key, "nats-key", "read the key of --nats-cert from this PEM `file`")
}

// fromFlags are the flags that choose what a command reads.
type fromFlags struct {
	from string
	nats natsFlags
}

// register adds --from for a command that needs a log.
func (f *fromFlags) register(flags *pflag.FlagSet) {
	f.registerAs(flags, "a data directory, a nats:// URL or a bundle")
}

// registerAny adds --from for a command that also reads manifests or a cluster.
func (f *fromFlags) registerAny(flags *pflag.FlagSet) {
	f.registerAs(flags, "a data directory, a nats:// URL, a bundle, a file or folder of manifests, or \"cluster\"")
}

func (f *fromFlags) registerAs(flags *pflag.FlagSet, kinds string) {
	flags.StringVar(&f.from, "from", "", "read from this `source`: "+kinds+" (default $BERTH_FROM, else the default --data-dir of berth run)")
	f.nats.register(flags)
}

// open opens a source of any kind.
func (f *fromFlags) open(ctx context.Context) (*source.Source, error) {
	return source.Open(ctx, f.from, f.nats.remote)
}

// openLog opens a source that has history.
func (f *fromFlags) openLog(ctx context.Context) (*source.Source, error) {
	return source.OpenLog(ctx, f.from, f.nats.remote)
}

// askLog opens the log, puts one question to it and closes it. The question is put again if retention got in its way.
func askLog[T any](ctx context.Context, f *fromFlags, ask func(*source.Source) (T, error)) (answer T, err error) {
	src, err := f.openLog(ctx)
	if err != nil {
		return answer, err
	}
	defer src.Close()
	return source.Ask(ctx, src, func() (T, error) { return ask(src) })
}
