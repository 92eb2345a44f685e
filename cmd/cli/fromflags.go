package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/eventlog/archive"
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
	from  string
	more  []string // each --from after the first
	given bool
	nats  natsFlags
}

// Set keeps every --from, so that none silently replaces another.
func (f *fromFlags) Set(source string) error {
	if f.given {
		f.more = append(f.more, source)
	} else {
		f.from = source
	}
	f.given = true
	return nil
}

func (f *fromFlags) String() string { return f.from }

func (*fromFlags) Type() string { return "source" }

// register adds --from for a command that needs a log.
func (f *fromFlags) register(flags *pflag.FlagSet) {
	f.registerAs(flags, "a data directory, a nats:// URL, a bundle or an archive")
}

// registerAny adds --from for a command that also reads manifests or a cluster.
func (f *fromFlags) registerAny(flags *pflag.FlagSet) {
	f.registerAs(flags, "a data directory, a nats:// URL, a bundle, an archive, a file or folder of manifests, or \"cluster\"")
}

func (f *fromFlags) registerAs(flags *pflag.FlagSet, kinds string) {
	flags.Var(f, "from", "read from this `source`: "+kinds+"; an archive may be followed by a second --from with the live log (default $BERTH_FROM, else the default --data-dir of berth run)")
	f.nats.register(flags)
}

// open opens a source of any kind.
func (f *fromFlags) open(ctx context.Context) (*source.Source, error) {
	if len(f.more) > 0 {
		return f.openLog(ctx)
	}
	return source.Open(ctx, f.from, f.nats.remote)
}

// openLog opens a source that has history.
func (f *fromFlags) openLog(ctx context.Context) (*source.Source, error) {
	switch len(f.more) {
	case 0:
		return source.OpenLog(ctx, f.from, f.nats.remote)
	case 1:
		return source.OpenJoined(ctx, f.from, f.more[0], f.nats.remote)
	default:
		return nil, source.ErrRepeated
	}
}

// checkAwaitable is for a command that waits for its log. It refuses what can never become one. A folder may: the
// scheduler has yet to start in it.
func (f *fromFlags) checkAwaitable(ctx context.Context) error {
	info, err := os.Stat(f.from)
	isFile := err == nil && !info.IsDir()
	settled := isFile || f.from == "cluster" || f.from == "-" || archive.IsBucket(f.from) || len(f.more) > 0
	if !settled {
		return nil
	}
	src, err := f.openLog(ctx)
	if err == nil {
		src.Close()
	}
	if stream.Unavailable(err) {
		return nil
	}
	return err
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
