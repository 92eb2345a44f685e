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
	durable.Sweep(d.log())
	durable.Sweep(string(d.blobs()))

	s.server = newEmbedded(d, s.options.MaxBytes, s.logger)
	found, err := s.server.start(ctx)
	if err != nil {
		return err
	}
	if err := s.connectEmbedded(d); err != nil {
		return err
	}
	if err := s.attach(ctx, 1, found.bounds.Last > 0, origin); err != nil {
		return err
	}
	// The stream may have been created just now.
	if err := s.server.syncFiles(); err != nil {
		return err
	}
	if err := s.adoptHead(ctx, d.head(), found.head, origin); err != nil {
		return err
	}
	return s.server.serve()
}

func (s *Stream) connectEmbedded(d directory) error {
	conn, err := s.server.connect()
	if err != nil {
		return err
	}
	s.client, err = newClient(conn, DefaultName)
	if err != nil {
		return err
	}
	s.blobStore = d.blobs()
	s.fullFiles = &fullFiles{dir: d}
	s.heads = func(context.Context) ([]head, error) { return []head{s.currentHead()}, nil }
	return nil
}

// Aside returns the directory to which Replace moved the former log, if it did. It can be read as a data directory.
func (s *Stream) Aside() string { return s.aside }

func (s *Stream) setAside(d directory) (err error) {
	if !exists(d.log()) {
		return nil
	}
	s.aside, err = os.MkdirTemp(string(d), "aside-"+time.Now().UTC().Format("20060102T150405Z")+"-")
	if err != nil {
		return errors.WithStack(err)
	}
	if err := os.Rename(d.log(), directory(s.aside).log()); err != nil {
		return errors.WithStack(err)
	}
	return errors.CombineErrors(durable.Sync(s.aside), durable.Sync(string(d)))
}
