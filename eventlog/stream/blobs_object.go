package stream

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// blobTimeout bounds a transfer, since getting a damaged object never ends by itself.
const blobTimeout = 2 * time.Minute

// objectBlobs keeps blobs in an external server's object store.
type objectBlobs struct {
	js     jetstream.JetStream
	bucket string
	store  jetstream.ObjectStore
}

func (b objectBlobs) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	objects, err := b.store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, errors.Wrapf(err, "listing the object store %s", b.bucket)
	}
	blobs := make([]eventlog.BlobInfo, len(objects))
	for i, object := range objects {
		blobs[i] = eventlog.BlobInfo{Name: object.Name, Size: int64(object.Size)}
	}
	slices.SortFunc(blobs, func(a, b eventlog.BlobInfo) int { return strings.Compare(a.Name, b.Name) })
	return blobs, nil
}

func (b objectBlobs) Blob(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	data, err := b.store.GetBytes(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		err = eventlog.ErrNoBlob
	}
	return data, errors.Wrapf(err, "reading %s from the object store %s", name, b.bucket)
}

func (b objectBlobs) put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	_, err := b.store.PutBytes(ctx, name, data)
	return errors.Wrapf(err, "writing %s to the object store %s", name, b.bucket)
}

func (b objectBlobs) delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := b.store.Delete(ctx, name); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
		return errors.Wrapf(err, "deleting %s from the object store %s", name, b.bucket)
	}
	// The store would keep a marker of the deletion for ever, and read it for each listing.
	stream, err := b.js.Stream(ctx, "OBJ_"+b.bucket)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject("$O."+b.bucket+".M."+base64.URLEncoding.EncodeToString([]byte(name))))
	}
	return errors.Wrapf(err, "forgetting %s in the object store %s", name, b.bucket)
}

// sweep removes the chunks of puts that never finished, which no listing shows.
func (b objectBlobs) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	chunks, prefix := "OBJ_"+b.bucket, "$O."+b.bucket+".C."
	stream, err := b.js.Stream(ctx, chunks)
	if err != nil {
		return errors.WithStack(err)
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+">"))
	if err != nil {
		return errors.WithStack(err)
	}
	objects, err := b.store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return errors.WithStack(err)
	}
	for _, object := range objects {
		delete(info.State.Subjects, prefix+object.NUID)
	}
	for subject := range info.State.Subjects {
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		// Younger chunks may belong to a put that is under way.
		if err == nil && time.Since(last.Time) > 5*blobTimeout {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil {
			return errors.WithStack(err)
		}
	}
	return nil
}
