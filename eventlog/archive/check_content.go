package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

// checkContent checks the files and frames that a seal adds, and returns the log of its chain.
func (c *checker) checkContent(ctx context.Context, s seal.Signed, received time.Time) (*Log, error) {
	after := c.previous.End
	if s.Chain != c.previous.Chain {
		after = s.Start
		c.logs = append(c.logs, c.archive.LogAt(s))
		if c.archive.chain == "" || c.archive.chain == s.Chain {
			c.report.Backlog = 0
		}
	}
	log := c.logs[len(c.logs)-1]
	log.advance(s)
	for _, f := range s.Files {
		stored, found := c.files[f.Name]
		delete(c.files, f.Name)
		switch {
		case !found:
			return nil, c.fileProblem(f, "is missing")
		case stored.hidden:
			return nil, c.fileProblem(f, "is hidden by a delete marker")
		case stored.replaced:
			return nil, c.fileProblem(f, "was rewritten: the bucket has differing versions of it")
		}
	}
	if !c.inRange(s) {
		return log, nil
	}
	// The frames come first, since they place a change more exactly than a file's hash does.
	oldest, err := c.checkFrames(ctx, log, after)
	if err != nil {
		return nil, err
	}
	for _, f := range s.Files {
		if err := c.checkFile(ctx, log, f); err != nil {
			return nil, err
		}
	}
	c.checkDelay(s, received, oldest)
	return log, nil
}

// inRange reports whether a seal covers any of the events that were asked for, or the idle time after them.
func (c *checker) inRange(s seal.Signed) bool {
	if c.options.FirstEvent == 0 {
		return true
	}
	// The head can be a seal behind, so a chain that begins after it may be the newest.
	wanted := s.Chain == c.wanted || s.Number > c.head.Number
	return wanted && s.End.Seq >= c.options.FirstEvent
}

func (c *checker) fileProblem(f seal.File, what string) *Problem {
	s, isSegment := parseSegment(path.Base(f.Name))
	if !isSegment {
		return c.problem("lists the file %s, which %s", f.Name, what)
	}
	p := c.problem("covers frames %d to %d in %s, which %s", s.first, s.last, f.Name, what)
	if p.Frame != s.first {
		p.Frame = s.first
		p.Sequence = 0
	}
	return p
}

// checkFrames reads the frames as any reader would get them, from a position to the log's seal. It returns the
// time of the first event that was written under the sealer's eyes, and counts the earlier ones as backlog.
func (c *checker) checkFrames(ctx context.Context, log *Log, at eventlog.Position) (oldest time.Time, err error) {
	s := log.Seal()
	first := at.Frame + 1
	for f, err := range log.Frames(ctx, first, s.End.Frame) {
		damage := eventlog.AsDamage(err)
		if damage != nil {
			return oldest, c.frameProblem(damage.Frame, "cannot be read: "+damage.Cause)
		}
		if err != nil {
			return oldest, err
		}
		if f.Start() != at {
			return oldest, c.frameProblem(max(at.Frame, first), fmt.Sprintf("was rewritten, or its neighbour was: frame %d does not follow frame %d", f.Index, at.Frame))
		}
		at = f.End()
		switch {
		case f.Time.Before(c.watching) && (c.archive.chain == "" || c.archive.chain == s.Chain):
			c.report.Backlog += f.Count
		case !f.Time.Before(c.watching) && f.Count > 0 && oldest.IsZero():
			oldest = f.Time
		}
	}
	if at != s.End {
		p := c.problem("covers frames %d to %d, and they were rewritten: the last has hash %.12s, and the seal says %.12s", first, at.Frame, at.Hash, s.End.Hash)
		p.Frame = first
		return oldest, p
	}
	return oldest, nil
}

func (c *checker) frameProblem(frame uint64, what string) *Problem {
	p := c.problem("covers frame %d, which %s", frame, what)
	p.Frame = frame
	p.Sequence = 0
	return p
}

func (c *checker) checkFile(ctx context.Context, log *Log, f seal.File) error {
	var sum eventlog.Hash
	if s, isSegment := parseSegment(path.Base(f.Name)); isSegment {
		fetched, err := log.fetch(ctx, s)
		if err != nil {
			return err
		}
		sum = fetched.sum
	} else {
		data, err := c.archive.storage.get(ctx, f.Name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		sum = sha256.Sum256(data)
	}
	if sum != f.SHA256 {
		return c.fileProblem(f, fmt.Sprintf("was rewritten: it has hash %.12s, and the seal says %.12s", sum, f.SHA256))
	}
	return nil
}

// checkUnlisted looks at the files that no seal lists. A reader would believe such a snapshot, so none may lie among the
// sealed ones. Frames need no such rule, since checkFrames reads them from whichever file a reader would.
func (c *checker) checkUnlisted() error {
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		for _, log := range c.logs {
			last := log.Seal()
			folder := path.Join(last.Chain, snapshotsFolder)
			if path.Dir(name) == folder && path.Base(name) <= last.Snapshot && !c.files[name].hidden {
				return &Problem{Message: fmt.Sprintf("no seal lists the file %s, so someone other than the sealer added it", name)}
			}
		}
		// Frames beyond the last seal show that a sealer went on after it.
		s, isSegment := parseSegment(path.Base(name))
		if isSegment && name == s.path(c.previous.Chain) && s.last > c.previous.End.Frame {
			c.report.Closed = false
		}
	}
	return nil
}
