package archive

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/minio/minio-go/v7"
)

const (
	triesPerRequest = 4
	// requestTimeout is enough to move a large snapshot over a slow link.
	requestTimeout = 5 * time.Minute
	pageSize       = 1000
	// maxFileSize is that of the largest blob that a bundle can hold.
	maxFileSize = 1 << 30
	// defaultLock applies if a bucket has Object Lock and no rule of its own. It covers the twelve months that PCI DSS asks for.
	defaultLock = 366 * 24 * time.Hour
)

// bucket is the storage of an archive in S3.
type bucket struct {
	client       *minio.Client
	transport    *http.Transport
	name, prefix string
	lockFor      time.Duration // 0 leaves locking to the bucket
}

// wrap says which request failed, and marks the errors that callers tell apart.
func (b *bucket) wrap(err error, doing, name string) error {
	code := minio.ToErrorResponse(err).Code
	err = errors.Wrapf(err, "%s s3://%s/%s%s", doing, b.name, b.prefix, name)
	switch code {
	case minio.NoSuchKey:
		return errors.Mark(err, fs.ErrNotExist)
	case minio.PreconditionFailed:
		return errors.Mark(err, fs.ErrExist)
	case minio.NoSuchBucket, minio.AccessDenied, "InvalidAccessKeyId", "SignatureDoesNotMatch":
		return errors.Mark(err, ErrUnusable)
	default:
		return err
	}
}

func (b *bucket) get(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, b.wrap(err, "reading", name)
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxFileSize))
	return data, b.wrap(err, "reading", name)
}

func (b *bucket) list(ctx context.Context, folder, after string) ([]file, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	prefix := b.prefix + folder + "/"
	options := minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: pageSize}
	if after != "" {
		options.StartAfter = prefix + after
	}
	var files []file
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return nil, b.wrap(object.Err, "listing", folder)
		}
		name := strings.TrimPrefix(object.Key, prefix)
		if name > after {
			files = append(files, file{name: name, size: object.Size})
		}
		if len(files) == pageSize {
			break
		}
	}
	// A listing ends without an error when its context does.
	return files, b.wrap(ctx.Err(), "listing", folder)
}

// inventory lists versions, because anyone who may write to a locked bucket can hide a file behind a newer version or a delete marker.
func (b *bucket) inventory(ctx context.Context, prefix string) (map[string]history, error) {
	files, err := b.listHistories(ctx, prefix, true)
	if minio.ToErrorResponse(err).Code == minio.NotImplemented {
		files, err = b.listHistories(ctx, prefix, false)
	}
	return files, b.wrap(err, "listing the versions in", prefix)
}

func (b *bucket) listHistories(ctx context.Context, prefix string, versions bool) (map[string]history, error) {
	files := map[string]history{}
	tags := map[string]string{}
	options := minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true, WithVersions: versions}
	for object := range b.client.ListObjectsIter(ctx, b.name, options) {
		if object.Err != nil {
			return nil, object.Err
		}
		name := strings.TrimPrefix(object.Key, b.prefix)
		if strings.HasSuffix(name, "/") {
			continue // Some servers list folders too.
		}
		h := files[name]
		if object.IsDeleteMarker {
			h.hidden = h.hidden || object.IsLatest
		} else {
			tags[name] = cmp.Or(tags[name], object.ETag)
			h.replaced = h.replaced || tags[name] != object.ETag
			if h.received.IsZero() || object.LastModified.Before(h.received) {
				h.received = object.LastModified
			}
		}
		files[name] = h
	}
	return files, ctx.Err()
}

// objectLock reports whether the bucket has Object Lock, and whether it locks new files by a rule of its own.
func (b *bucket) objectLock(ctx context.Context) (enabled, hasRule bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	state, mode, _, _, err := b.client.GetObjectLockConfig(ctx, b.name)
	switch minio.ToErrorResponse(err).Code {
	case "ObjectLockConfigurationNotFoundError", "NoSuchObjectLockConfiguration", minio.NotImplemented:
		return false, false, nil
	default:
		return state == "Enabled", mode != nil, b.wrap(err, "asking for the Object Lock settings of", "")
	}
}

func (b *bucket) protection(ctx context.Context) (Protection, error) {
	locks, _, err := b.objectLock(ctx)
	if err != nil || locks {
		return Locked, err
	}
	versioning, err := b.client.GetBucketVersioning(ctx, b.name)
	switch {
	case versioning.Enabled():
		return Versioned, nil
	case minio.ToErrorResponse(err).Code == minio.NotImplemented:
		return Unprotected, nil
	default:
		return Unprotected, b.wrap(err, "asking for the versioning of", "")
	}
}

func (b *bucket) prepare(ctx context.Context, lockFor time.Duration) error {
	enabled, hasRule, err := b.objectLock(ctx)
	switch {
	case err != nil:
		return err
	case !enabled && lockFor > 0:
		return errors.Mark(errors.Newf("the bucket %s has no Object Lock, so it cannot lock files", b.name), ErrUnusable)
	case enabled && !hasRule:
		b.lockFor = cmp.Or(lockFor, defaultLock)
	default:
		b.lockFor = lockFor
	}
	return nil
}

// create looks before it writes, because some servers ignore the condition.
func (b *bucket) create(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.client.StatObject(ctx, b.name, b.prefix+name, minio.StatObjectOptions{})
	if err == nil {
		return b.wrap(fs.ErrExist, "writing", name)
	}
	if minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return b.wrap(err, "looking for", name)
	}
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	if b.lockFor > 0 {
		options.Mode = minio.Compliance
		options.RetainUntilDate = time.Now().Add(b.lockFor).UTC()
	}
	return b.put(ctx, name, data, options)
}

func (b *bucket) replace(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.put(ctx, name, data, minio.PutObjectOptions{})
}

func (b *bucket) put(ctx context.Context, name string, data []byte, options minio.PutObjectOptions) error {
	options.SendContentMd5 = true   // Object Lock asks for it.
	options.DisableMultipart = true // A killed sealer would leave parts behind.
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), options)
	return b.wrap(err, "writing", name)
}

func (b *bucket) close() { b.transport.CloseIdleConnections() }
