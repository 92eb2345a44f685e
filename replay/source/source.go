package source

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// Kind says what a Source is.
type Kind uint8

// The kinds of source.
const (
	KindLog       Kind = iota + 1 // a data directory, a NATS stream, a bundle or an archive
	KindManifests                 // a file, a folder, or "-" for standard input
	KindCluster                   // the cluster that kubeconfig names
)

// Source is an open --from.
type Source struct {
	Kind Kind
	// Name is the path, or a description that holds no credentials.
	Name string
	// Log is nil unless Kind is KindLog.
	Log eventlog.Log

	archive *archive.Archive // if the log has seals
	closers []io.Closer
}

// Open opens a --from, or the default one if from is empty. remote gives all but the URL of a NATS source.
func Open(ctx context.Context, from string, remote stream.Remote) (*Source, error) {
	given := from != ""
	if !given {
		from = cmp.Or(os.Getenv("BERTH_FROM"), DefaultDataDir())
	}
	switch {
	case from == "-":
		return &Source{Kind: KindManifests, Name: from}, nil
	case from == "cluster":
		return &Source{Kind: KindCluster, Name: from}, nil
	case isSealed(from):
		return openSealed(ctx, from)
	case strings.Contains(from, "://"):
		remote.URL = from
		reader, err := stream.ReadRemote(ctx, remote)
		return logSource(remote.String(), reader, err)
	}
	info, err := os.Stat(from)
	// The default data directory is never a folder of manifests.
	emptyDefault := !given && from == DefaultDataDir() && err == nil && !stream.IsDataDir(from)
	if errors.Is(err, fs.ErrNotExist) || emptyDefault {
		return nil, errors.WithHint(errors.Newf("there is no log at %s", from),
			"Give --from a data directory, a nats:// URL, a bundle or an archive, or set BERTH_FROM.")
	}
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return openPath(ctx, from, info)
}

func openPath(ctx context.Context, path string, info fs.FileInfo) (*Source, error) {
	if info.IsDir() && stream.IsDataDir(path) {
		reader, err := stream.ReadDir(ctx, path)
		return logSource(path, reader, err)
	}
	// A folder of manifests stays one although a bundle lies in it.
	if info.IsDir() && holdsBundles(path) && !holdsManifests(path) {
		return openFolder(ctx, path)
	}
	// A pipe can be read only once, so it is not looked into.
	if info.Mode().IsRegular() {
		b, err := bundle.Open(path)
		if !errors.Is(err, bundle.ErrNotBundle) || filepath.Ext(path) == bundle.Extension {
			return logSource(path, b, err)
		}
	}
	return &Source{Kind: KindManifests, Name: path}, nil
}

type closableLog interface {
	eventlog.Log
	io.Closer
}

func logSource(name string, log closableLog, err error) (*Source, error) {
	if err != nil {
		return nil, err
	}
	return &Source{Kind: KindLog, Name: name, Log: log, closers: []io.Closer{log}}, nil
}

// OpenLog is Open for a command that needs history.
func OpenLog(ctx context.Context, from string, remote stream.Remote) (*Source, error) {
	s, err := Open(ctx, from, remote)
	if err != nil {
		return nil, err
	}
	if s.Kind == KindManifests && holdsBundles(s.Name) {
		return openFolder(ctx, s.Name)
	}
	if err := s.needLog(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Source) needLog() error {
	switch s.Kind {
	case KindCluster:
		return errors.WithHint(errors.New("a cluster has no history"), "Give --from the scheduler's data directory, its nats:// URL or a bundle.")
	case KindManifests:
		return errors.WithHintf(errors.Newf("%s is neither a data directory nor a bundle, and manifests have no history", s.Name),
			"To make a log of manifests: berth simulate -f %s --data-dir DIR", s.Name)
	default:
		return nil
	}
}

// Live reports whether the log is on a running server. Whether a scheduler writes to it is for package coverage to say.
func (s *Source) Live() bool {
	reader, ok := s.Log.(stream.Reader)
	return ok && reader.Running()
}

// Close releases the source. A source that was only read has nothing to report.
func (s *Source) Close() {
	for _, closer := range s.closers {
		_ = closer.Close()
	}
}
