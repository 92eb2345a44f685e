package stream

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/sleep"
)

const (
	// blobTimeout bounds the writing of an object.
	blobTimeout = 2 * time.Minute
	listTries   = 4
)

// objectBlobs keeps blobs in an external server's object store.
type objectBlobs struct {
	js     jetstream.JetStream
	bucket string
	store  jetstream.ObjectStore
}

func objectStream(bucket string) string { return "OBJ_" + bucket }

// openObjects finds or creates an object store, and has only its leader say whether an object exists.
func openObjects(ctx context.Context, js jetstream.JetStream, bucket string, replicas int) (objectBlobs, error) {
	stream, err := js.Stream(ctx, objectStream(bucket))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: replicas, MaxBytes: initialLimit})
		if err == nil || errors.Is(err, jetstream.ErrBucketExists) { // another replica was quicker
			stream, err = js.Stream(ctx, objectStream(bucket))
		}
	}
	if err != nil {
		return objectBlobs{}, errors.WithStack(err)
	}
	if config := stream.CachedInfo().Config; config.AllowDirect {
		config.AllowDirect = false
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return objectBlobs{}, errors.Wrap(err, "turning direct gets off")
		}
	}
	// A handle keeps the setting that it was made with.
	store, err := js.ObjectStore(ctx, bucket)
	return objectBlobs{js: js, bucket: bucket, store: store}, errors.WithStack(err)
}

func (b objectBlobs) metaPrefix() string { return "$O." + b.bucket + ".M." }

func (b objectBlobs) chunkPrefix() string { return "$O." + b.bucket + ".C." }

func (b objectBlobs) metaSubject(name string) string {
	return b.metaPrefix() + base64.URLEncoding.EncodeToString([]byte(name))
}

// list returns every object or an error, since what a listing leaves out is taken to be lost, and its chunks are swept.
func (b objectBlobs) list(ctx context.Context) ([]*jetstream.ObjectInfo, error) {
	for try := 1; ; try++ {
		objects, err := b.listOnce(ctx)
		// An object that is deleted meanwhile looks like lag too.
		if !errors.Is(err, errLagging) || try == listTries {
			return objects, errors.Wrapf(err, "listing the object store %s", b.bucket)
		}
		_ = sleep.For(ctx, retryPause/listTries) // If ctx has ended, the next try says so.
	}
}

// listOnce checks a listing, which any replica may serve, against the leader's subjects.
func (b objectBlobs) listOnce(ctx context.Context) ([]*jetstream.ObjectInfo, error) {
	stream, err := b.js.Stream(ctx, objectStream(b.bucket))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(b.metaPrefix()+">"))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	if leaderless(info) {
		return nil, errNoLeader
	}
	objects, err := b.store.List(ctx, jetstream.ListObjectsShowDeleted())
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, errors.WithStack(err)
	}
	for _, object := range objects {
		delete(info.State.Subjects, b.metaSubject(object.Name))
	}
	if missing := len(info.State.Subjects); missing > 0 {
		return nil, errors.Wrapf(errLagging, "%d objects are left out", missing)
	}
	return slices.DeleteFunc(objects, func(object *jetstream.ObjectInfo) bool { return object.Deleted }), nil
}

func (b objectBlobs) Blobs(ctx context.Context) ([]eventlog.BlobInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	objects, err := b.list(ctx)
	if err != nil {
		return nil, err
	}
	blobs := make([]eventlog.BlobInfo, len(objects))
	for i, object := range objects {
		blobs[i] = eventlog.BlobInfo{Name: object.Name, Size: int64(object.Size)}
	}
	slices.SortFunc(blobs, func(a, b eventlog.BlobInfo) int { return strings.Compare(a.Name, b.Name) })
	return blobs, nil
}

// Blob asks the stream's leader for each chunk. The store's own Get waits for a consumer,
// and so until its deadline if the object is deleted meanwhile or the consumer's server goes down.
func (b objectBlobs) Blob(ctx context.Context, name string) ([]byte, error) {
	data, err := b.readChunks(ctx, name)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		// An object is deleted before its chunks are.
		_, err = b.describe(ctx, name)
		if err == nil {
			err = eventlog.Damaged(0, "a part of it is lost")
		}
	}
	return data, errors.Wrapf(err, "reading %s from the object store %s", name, b.bucket)
}

func (b objectBlobs) describe(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := b.store.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, eventlog.ErrNoBlob
	}
	return object, errors.WithStack(err)
}

func (b objectBlobs) readChunks(ctx context.Context, name string) ([]byte, error) {
	object, err := b.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	finding, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.js.Stream(finding, objectStream(b.bucket))
	if err != nil {
		return nil, errors.WithStack(err)
	}
	var data []byte
	next := uint64(1)
	for range object.Chunks {
		fetching, cancel := context.WithTimeout(ctx, requestTimeout)
		chunk, err := stream.GetMsg(fetching, next, jetstream.WithGetMsgSubject(b.chunkPrefix()+object.NUID))
		cancel()
		if err != nil {
			return nil, errors.WithStack(err)
		}
		data = append(data, chunk.Data...)
		next = chunk.Sequence + 1
	}
	digest := sha256.New()
	digest.Write(data)
	if jetstream.GetObjectDigestValue(digest) != object.Digest {
		return nil, eventlog.Damaged(0, "it does not have its recorded digest")
	}
	return data, nil
}

func (b objectBlobs) put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	_, err := b.store.PutBytes(ctx, name, data)
	return errors.Wrapf(err, "writing %s to the object store %s", name, b.bucket)
}

// delete purges the object's messages. The store's own Delete writes a marker, for which a full store has no room.
func (b objectBlobs) delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := b.store.GetInfo(ctx, name, jetstream.GetObjectInfoShowDeleted())
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	}
	if err != nil {
		return errors.Wrapf(err, "finding %s in the object store %s", name, b.bucket)
	}
	stream, err := b.js.Stream(ctx, objectStream(b.bucket))
	if err != nil {
		return errors.Wrapf(err, "opening the object store %s", b.bucket)
	}
	// In this order no listing shows an object without chunks, and sweep finds chunks that are left.
	for _, subject := range []string{b.metaSubject(name), b.chunkPrefix() + object.NUID} {
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return errors.Wrapf(err, "deleting %s from the object store %s", name, b.bucket)
		}
	}
	return nil
}

// sweep removes the chunks of puts that never finished, which no listing shows.
func (b objectBlobs) sweep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, blobTimeout)
	defer cancel()
	chunks, prefix := objectStream(b.bucket), b.chunkPrefix()
	stream, err := b.js.Stream(ctx, chunks)
	if err != nil {
		return errors.WithStack(err)
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+">"))
	if err != nil {
		return errors.WithStack(err)
	}
	objects, err := b.list(ctx)
	if err != nil {
		return err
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
