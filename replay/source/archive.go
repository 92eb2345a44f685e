package source

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// ErrRepeated says that --from was given more than once, in any way but the one that has a meaning.
var ErrRepeated = errors.WithHint(errors.New("--from can be given twice only as --from ARCHIVE --from LIVE"),
	"ARCHIVE is s3://BUCKET/PREFIX, a sealer's directory or a folder of bundles. LIVE is a data directory or a nats:// URL.")

func isSealed(location string) bool { return archive.IsBucket(location) || archive.IsDir(location) }

func openSealed(ctx context.Context, location string) (*Source, error) {
	a, err := archive.Open(location)
	if err != nil {
		return nil, err
	}
	log, err := a.Log(ctx)
	if err != nil {
		return nil, errors.CombineErrors(err, a.Close())
	}
	return &Source{Kind: KindLog, Name: location, Log: log, archive: a, closers: []io.Closer{a}}, nil
}

func openFolder(ctx context.Context, dir string) (*Source, error) {
	folder, err := bundle.OpenFolder(ctx, dir)
	return logSource(dir, folder, err)
}

func holdsBundles(dir string) bool {
	names, _ := bundle.NamesIn(dir) // Whoever reads the directory as something else meets the error.
	return len(names) > 0
}

func holdsManifests(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name()))
	})
}

// isEmptyDir is true of an --archive-dir to which retention has not had to write yet.
func isEmptyDir(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "lost+found"
	})
}

// OpenJoined opens an archive followed by the live log, as one log. The error is an *eventlog.Damage if they are not one chain.
func OpenJoined(ctx context.Context, archived, live string, remote stream.Remote) (*Source, error) {
	open := openFolder
	switch {
	case isSealed(archived):
		open = openSealed
	case strings.Contains(archived, "://"):
		return nil, errors.Wrap(ErrRepeated, "the first is not an archive") // The URL may hold a password.
	case stream.IsDataDir(archived) || !holdsBundles(archived) && !isEmptyDir(archived):
		return nil, errors.Wrapf(ErrRepeated, "%s is not an archive", archived)
	}
	if archive.IsBucket(live) {
		return nil, errors.Wrap(ErrRepeated, "the second is not a live log") // The URL may hold a secret.
	}
	if !strings.Contains(live, "://") && !stream.IsDataDir(live) {
		return nil, errors.Wrapf(ErrRepeated, "%s is not a live log", live)
	}
	old, err := open(ctx, archived)
	if err != nil {
		return nil, err
	}
	now, err := Open(ctx, live, remote)
	if err != nil {
		old.Close()
		return nil, err
	}
	log := joined{Reader: now.Log.(stream.Reader), archived: old.Log}
	s := &Source{
		Kind: KindLog, Name: old.Name + " and " + now.Name, Log: log,
		archive: old.archive, closers: slices.Concat(old.closers, now.closers),
	}
	if _, err := log.Bounds(ctx); err != nil {
		s.Close()
		return nil, errors.Wrapf(err, "joining %s", s.Name)
	}
	return s, nil
}

// Excerpt reports whether the log is a copy, which may end before the scheduler's own does.
func (s *Source) Excerpt() bool {
	_, isStream := s.Log.(stream.Reader)
	return !isStream
}

// CheckSeals checks the seals of the source's archive and, if the live log follows it, how much of that is unsealed.
// An error means that it could not tell. From then on, an archive that is read alone gives only what was checked, and no longer grows.
func (s *Source) CheckSeals(ctx context.Context, options archive.CheckOptions) (*archive.Report, error) {
	if s.archive == nil {
		return nil, errors.WithHint(errors.Newf("%s has no seals", s.Name),
			"Give --from the sealer's archive. To check the live log too, give that as a second --from.")
	}
	log, isJoined := s.Log.(joined)
	if isJoined {
		options.Live = log.Reader
	}
	report, err := s.archive.Check(ctx, options)
	if err == nil && !isJoined && report.Log != nil {
		s.Log = report.Log
	}
	return report, err
}

// PreferSealed makes an archive that is followed by the live log give from the archive all that CheckSeals has checked.
// The seals say nothing of the live log's copy, whose snapshots or earlier frames may have been rewritten. The report may be nil.
func (s *Source) PreferSealed(report *archive.Report) {
	log, isJoined := s.Log.(joined)
	if isJoined && report != nil && report.OK && report.Log != nil {
		log.checked = checkedPart{log: report.Log, after: report.Start.Frame, last: report.End.Frame}
		s.Log = log
	}
}
