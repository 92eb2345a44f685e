package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

// segmentBytes is the size at which a file of frames is cut. A reader fetches a whole file for one frame.
const segmentBytes = 1 << 20

// Prepare comes before the first write. If a bucket has Object Lock, new files are locked for lockFor, or if that is 0,
// by the bucket's own rule, or else for a year.
func (a *Archive) Prepare(ctx context.Context, lockFor time.Duration) error {
	if a.chain != "" {
		return errors.Mark(errors.Newf("%s is one chain of the archive %s, and seals go to the whole archive", a.chain, a), ErrUnusable)
	}
	return a.storage.prepare(ctx, lockFor)
}

// NewChain names a chain that begins with some seal. The random part keeps it apart from what a killed sealer left of an earlier attempt.
func NewChain(firstSeal uint64) string {
	var random [4]byte
	_, _ = rand.Read(random[:])
	return fmt.Sprintf("%s%d-%x", chainPrefix, firstSeal, random)
}

// PutFrames stores consecutive frames, and returns the files for a seal to list.
func (a *Archive) PutFrames(ctx context.Context, chain string, frames []eventlog.Frame) ([]seal.File, error) {
	var files []seal.File
	for len(frames) > 0 {
		var data bytes.Buffer
		w := bundle.NewWriter(&data, frames[0].Start())
		s := segment{first: frames[0].Index}
		for size := 0; size < segmentBytes && len(frames) > 0; frames = frames[1:] {
			if err := w.Frame(frames[0]); err != nil {
				return nil, err
			}
			size += len(frames[0].Data)
			s.last = frames[0].Index
		}
		if err := w.Finish(); err != nil {
			return nil, err
		}
		f, err := a.put(ctx, s.path(chain), data.Bytes())
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// PutBlob stores one of a log's blobs, and returns the file for a seal to list.
func (a *Archive) PutBlob(ctx context.Context, chain, name string, data []byte) (seal.File, error) {
	return a.put(ctx, path.Join(chain, snapshotsFolder, name), data)
}

// PutSeal stores a seal, and fails if another has its number.
func (a *Archive) PutSeal(ctx context.Context, s seal.Signed) error {
	if _, err := a.put(ctx, sealName(s.Number), s.Data); err != nil {
		return err
	}
	return a.storage.replace(ctx, headName, s.Data)
}

// put accepts a file that an earlier attempt has stored already.
func (a *Archive) put(ctx context.Context, name string, data []byte) (seal.File, error) {
	err := a.storage.create(ctx, name, data)
	if errors.Is(err, fs.ErrExist) {
		var stored []byte
		stored, err = a.storage.get(ctx, name)
		if err == nil && !bytes.Equal(stored, data) {
			err = errors.Newf("%s of %s exists, with other content", name, a)
		}
	}
	return seal.File{Name: name, SHA256: sha256.Sum256(data)}, err
}

// Unsealed returns the files of frames that reach beyond a seal, as a sealer leaves them if it is killed before the next.
// It passes over a damaged one, which says nothing about the log.
func (a *Archive) Unsealed(ctx context.Context, last seal.Signed) ([]eventlog.Log, error) {
	files, err := a.listAll(ctx, path.Join(last.Chain, framesFolder), segmentsFrom(last.End.Frame+1))
	if err != nil {
		return nil, err
	}
	log := a.LogAt(last)
	var logs []eventlog.Log
	for _, s := range segmentsIn(files) {
		content, err := log.fetch(ctx, s)
		if err != nil {
			return nil, err
		}
		if content.damage == nil {
			logs = append(logs, content.frames)
		}
	}
	return logs, nil
}
