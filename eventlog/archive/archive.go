package archive

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

const (
	headName        = "head"
	sealsFolder     = "seals"
	chainPrefix     = "chain-"
	framesFolder    = "frames"
	snapshotsFolder = "snapshots"

	damageHint = "An archive cannot be repaired. Put the file back from a copy, or from an earlier version in the bucket."
)

// ErrUnusable marks an error that waiting will not cure, such as a bucket that does not exist or refuses the credentials.
var ErrUnusable = errors.New("the archive cannot be used")

// Archive is a sealer's directory, or a prefix in a bucket.
type Archive struct {
	storage  storage
	location string
	chain    string // the one to read, if not the newest
}

// Open opens a directory or s3://BUCKET/PREFIX, and reads nothing yet. The location may end in the folder of one chain.
func Open(location string) (*Archive, error) {
	root, chain := splitChain(location)
	a := &Archive{location: root, chain: chain}
	if !IsBucket(root) {
		if strings.Contains(root, "://") {
			return nil, errors.New("an archive is a directory or s3://BUCKET/PREFIX")
		}
		a.storage = &directory{root: root}
		return a, nil
	}
	b, err := connect(root)
	if err != nil {
		return nil, err
	}
	a.storage = b
	return a, nil
}

func splitChain(location string) (root, chain string) {
	parent, name := path.Split(strings.TrimRight(location, "/"))
	switch {
	case !seal.IsChain(name) || parent == bucketScheme:
		return location, ""
	case parent == "":
		return ".", name
	default:
		return strings.TrimSuffix(parent, "/"), name
	}
}

// String returns the location.
func (a *Archive) String() string { return a.location }

// Close releases the archive.
func (a *Archive) Close() error {
	a.storage.close()
	return nil
}

func sealName(number uint64) string { return fmt.Sprintf("%s/%012d.seal", sealsFolder, number) }

// sealNumber returns 0 for a name that is not a seal's.
func sealNumber(name string) uint64 {
	var number uint64
	if _, err := fmt.Sscanf(name, sealsFolder+"/%d.seal", &number); err != nil || sealName(number) != name {
		return 0
	}
	return number
}

func damaged(frame uint64, format string, args ...any) *eventlog.Damage {
	return &eventlog.Damage{Frame: frame, Cause: fmt.Sprintf(format, args...), Hint: damageHint}
}

// readSeal does not check the signatures. The error is fs.ErrNotExist if there is no such file.
func (a *Archive) readSeal(ctx context.Context, name string) (seal.Signed, error) {
	data, err := a.storage.get(ctx, name)
	if err != nil {
		return seal.Signed{}, err
	}
	s, err := seal.Parse(data)
	switch {
	case errors.HasType(err, &eventlog.NewerFormat{}):
		return seal.Signed{}, errors.Wrapf(err, "%s of %s", name, a)
	case err != nil:
		return seal.Signed{}, damaged(0, "%s of %s cannot be read: %v", name, a, err)
	case name != headName && name != sealName(s.Number):
		return seal.Signed{}, damaged(0, "%s of %s holds seal %d", name, a, s.Number)
	}
	return s, nil
}

// Newest returns the last seal, or the zero one if there is none. It does not check the signatures.
func (a *Archive) Newest(ctx context.Context) (seal.Signed, error) {
	newest, err := a.readSeal(ctx, headName)
	number := newest.Number
	if errors.Is(err, fs.ErrNotExist) || eventlog.AsDamage(err) != nil {
		number, err = a.lastListed(ctx)
	}
	if err != nil || number == 0 {
		return seal.Signed{}, err
	}
	// The head is written after its seal, so it may be behind. It stands in for that seal if the seal was removed.
	for next := number; ; next++ {
		s, err := a.readSeal(ctx, sealName(next))
		switch {
		case err == nil:
			newest = s
		case !errors.Is(err, fs.ErrNotExist):
			return seal.Signed{}, err
		case next > number:
			return newest, nil
		}
	}
}

func (a *Archive) lastListed(ctx context.Context) (last uint64, err error) {
	files, err := a.listAll(ctx, sealsFolder, "")
	for _, f := range files {
		last = max(last, sealNumber(sealsFolder+"/"+f.name))
	}
	return last, err
}

func (a *Archive) listAll(ctx context.Context, folder, after string) ([]file, error) {
	var files []file
	for {
		page, err := a.storage.list(ctx, folder, after)
		if err != nil || len(page) == 0 {
			return files, err
		}
		files = append(files, page...)
		after = page[len(page)-1].name
	}
}

// lastOfChain finds by binary search the last seal of a chain, up to the newest.
func (a *Archive) lastOfChain(ctx context.Context, chain string, newest seal.Signed) (seal.Signed, error) {
	var low uint64
	if _, err := fmt.Sscanf(chain, chainPrefix+"%d-", &low); err != nil {
		return seal.Signed{}, errors.Wrapf(err, "%s", chain)
	}
	var last seal.Signed
	for high := newest.Number; low <= high; {
		middle := low + (high-low)/2
		s, err := a.readSeal(ctx, sealName(middle))
		if err != nil {
			return seal.Signed{}, err
		}
		if s.Chain == chain {
			last = s
			low = middle + 1
		} else {
			high = middle - 1
		}
	}
	if last.Number == 0 {
		return seal.Signed{}, errors.Newf("no seal of %s belongs to %s", a, chain)
	}
	return last, nil
}
