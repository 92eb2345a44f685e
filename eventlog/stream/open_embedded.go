package stream

import (
	"context"
	"os"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/durable"
)

func (s *Stream) openEmbedded(ctx context.Context, origin *Origin) error {
	d := directory(s.options.Dir)
	if origin != nil {
		if err := s.setAside(d); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(d.log(), 0o700); err != nil {
		return errors.WithStack(err)
	}
	// A copy, or a volume's fsGroup, may have opened it to others.
	if err := os.Chmod(d.log(), 0o700); err != nil {
		return errors.Wrap(err, "making the log private")
	}
	durable.Sweep(string(d.blobs()))
	files, err := openStopped(d)
	if err != nil {
		return err
	}
	if err := files.check(ctx); err != nil {
		return err
	}
	if err := s.startEmbedded(d); err != nil {
		return err
	}
	if err := s.attach(ctx, 1, files.bounds.Last > 0, origin); err != nil {
		return err
	}
	if err := s.adoptHead(ctx, d.head(), files.head, origin); err != nil {
		return err
	}
	return s.server.serveReaders()
}

func (s *Stream) startEmbedded(d directory) (err error) {
	if s.limit, err = roomFor(d); err != nil {
		return err
	}
	if s.options.MaxBytes > 0 {
		s.limit = min(s.limit, s.options.MaxBytes)
	}
	if s.server, err = startServer(d, s.limit, s.logger); err != nil {
		return err
	}
	conn, err := s.server.connect()
	if err != nil {
		return err
	}
	if s.client, err = newClient(conn, DefaultName); err != nil {
		return err
	}
	s.blobStore = d.blobs()
	s.heads = func(context.Context) ([]head, error) { return []head{s.currentHead()}, nil }
	return nil
}

// Aside returns the directory to which Replace moved the former log, if it did. It can be read as a data directory.
func (s *Stream) Aside() string { return s.aside }

func (s *Stream) setAside(d directory) (err error) {
	if !exists(d.log()) {
		return nil
	}
	if s.aside, err = os.MkdirTemp(string(d), "aside-"+time.Now().UTC().Format("20060102T150405Z")+"-"); err != nil {
		return errors.WithStack(err)
	}
	if err := os.Rename(d.log(), directory(s.aside).log()); err != nil {
		return errors.WithStack(err)
	}
	return errors.CombineErrors(durable.SyncDir(s.aside), durable.SyncDir(string(d)))
}
