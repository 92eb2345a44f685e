package stream

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
)

// fileBlobs keeps blobs as the files of a directory. Next to an embedded server that
// costs one fsync for a blob, where the object store would cost one for each chunk
// and compete with appends.
type fileBlobs string

func (b fileBlobs) path(name string) (string, error) {
	if name != filepath.Base(name) || strings.HasPrefix(name, ".") {
		return "", errors.Newf("%q cannot be the name of a blob", name)
	}
	return filepath.Join(string(b), name), nil
}

func (b fileBlobs) Blobs(context.Context) ([]eventlog.BlobInfo, error) {
	entries, err := os.ReadDir(string(b))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.WithStack(err)
	}
	var blobs []eventlog.BlobInfo
	for _, entry := range entries {
		// A blob may be deleted while we list.
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			blobs = append(blobs, eventlog.BlobInfo{Name: entry.Name(), Size: info.Size()})
		}
	}
	return blobs, nil
}

func (b fileBlobs) Blob(_ context.Context, name string) ([]byte, error) {
	path, err := b.path(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrapf(eventlog.ErrNoBlob, "%s", path)
	}
	return data, errors.WithStack(err)
}

func (b fileBlobs) put(_ context.Context, name string, data []byte) error {
	path, err := b.path(name)
	if err != nil {
		return err
	}
	if err := durable.MkdirAll(string(b)); err != nil {
		return err
	}
	return durable.WriteBytes(path, data)
}

func (b fileBlobs) delete(_ context.Context, name string) error {
	path, err := b.path(name)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return errors.WithStack(err)
	}
	return nil
}
