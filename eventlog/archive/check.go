package archive

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
)

// DefaultMaxDelay lets a sealer restart, or a bucket be down, for a few minutes.
const DefaultMaxDelay = 5 * time.Minute

// sealsTogether are fetched at once.
const sealsTogether = 16

// CheckOptions say what Check trusts, and what it looks at.
type CheckOptions struct {
	// Keys are all the keys that have signed the archive's seals. They must not come from the archive or the cluster.
	Keys []seal.PublicKey
	// MaxDelay is how long after it was due a seal may be stored. 0 means DefaultMaxDelay.
	MaxDelay time.Duration
	// AsOf is the time up to which there must be seals. The zero time means now.
	AsOf time.Time
	// Live, if set, is the log that is being sealed. It must go on from the last seal.
	Live eventlog.Log
	// FirstEvent, if set, saves reading the whole archive. Every seal is still checked, but files are read, and lateness
	// is judged, only from the seal that covers this event on. To cover the state at some event, give the snapshot before it.
	FirstEvent uint64
}

// checker goes through an archive's seals in order.
type checker struct {
	archive *Archive
	options CheckOptions
	report  Report

	head    seal.Signed
	headErr error // why there is no head
	// seals and files are what the storage has. A file is taken out once a seal has listed it.
	seals, files map[string]history

	previous seal.Signed
	logs     []*Log    // one for each chain so far
	watching time.Time // when the sealer began, or last went on after a break
	wanted   string    // the chain that is read
}

// Check checks every seal of an archive, and the files that they list. An error means that it could not tell;
// an archive that is wrong gives a Report that is not OK.
func (a *Archive) Check(ctx context.Context, options CheckOptions) (*Report, error) {
	options.MaxDelay = cmp.Or(options.MaxDelay, DefaultMaxDelay)
	options.AsOf = cmp.Or(options.AsOf, time.Now())
	c := &checker{archive: a, options: options, report: Report{Archive: a.location, MaxDelaySeconds: options.MaxDelay.Seconds()}}
	for _, key := range options.Keys {
		c.report.Keys = append(c.report.Keys, KeyUse{Name: key.Name()})
	}
	err := c.run(ctx)
	r := &c.report
	if err != nil && !errors.As(err, &r.Problem) {
		return nil, err
	}
	if r.Problem == nil && len(r.Late) > 0 {
		r.Problem = &r.Late[0]
	}
	r.OK = r.Problem == nil
	return r, nil
}

func (c *checker) run(ctx context.Context) error {
	count, err := c.takeInventory(ctx)
	if err != nil {
		return err
	}
	for first := uint64(1); first <= count; first += sealsTogether {
		for _, fetched := range c.fetchSeals(ctx, first, min(first+sealsTogether-1, count)) {
			if err := c.checkSeal(ctx, fetched); err != nil {
				return err
			}
		}
	}
	return c.checkEnd(ctx)
}

// takeInventory returns the number of the last seal that there should be. It reads in the opposite order of a sealer's
// writing, so that whatever it finds mentioned is there, although the sealer goes on.
func (c *checker) takeInventory(ctx context.Context) (count uint64, err error) {
	store := c.archive.storage
	c.head, c.headErr = c.archive.readSeal(ctx, headName)
	if c.headErr != nil && !errors.Is(c.headErr, fs.ErrNotExist) && eventlog.AsDamage(c.headErr) == nil {
		return 0, c.headErr
	}
	c.seals, err = store.inventory(ctx, sealsFolder+"/")
	if err != nil {
		return 0, err
	}
	c.files, err = store.inventory(ctx, chainPrefix)
	if err != nil {
		return 0, err
	}
	c.report.Protection, err = store.protection(ctx)
	c.wanted = cmp.Or(c.archive.chain, c.head.Chain)
	count = max(c.head.Number, 1)
	for name := range c.seals {
		count = max(count, sealNumber(name))
	}
	return count, err
}

type fetchedSeal struct {
	number uint64
	seal   seal.Signed
	err    error
}

func (c *checker) fetchSeals(ctx context.Context, first, last uint64) []fetchedSeal {
	fetched := make([]fetchedSeal, last+1-first)
	var group errgroup.Group
	for i := range fetched {
		f := &fetched[i]
		f.number = first + uint64(i)
		group.Go(func() error {
			f.seal, f.err = c.archive.readSeal(ctx, sealName(f.number))
			return nil
		})
	}
	_ = group.Wait()
	return fetched
}

// problem describes what is wrong with the seal after the previous one.
func (c *checker) problem(format string, args ...any) *Problem {
	number := c.previous.Number + 1
	p := &Problem{Seal: number, Message: fmt.Sprintf("seal %d ", number) + fmt.Sprintf(format, args...)}
	if number > 1 {
		p.Frame = c.previous.End.Frame + 1
		p.Sequence = c.previous.End.Seq + 1
	}
	return p
}

func (c *checker) checkSeal(ctx context.Context, fetched fetchedSeal) error {
	name := sealName(fetched.number)
	stored := c.seals[name]
	s := fetched.seal
	damage := eventlog.AsDamage(fetched.err)
	switch {
	case stored.hidden:
		return c.problem("is hidden: a delete marker covers %s", name)
	case stored.replaced:
		return c.problem("is forked: the bucket has differing versions of %s", name)
	case errors.Is(fetched.err, fs.ErrNotExist):
		return c.problem("is missing: there is no %s", name)
	case damage != nil:
		return c.problem("is damaged: %s", damage.Cause)
	case fetched.err != nil:
		return fetched.err
	}
	if err := c.checkSignatures(s); err != nil {
		return err
	}
	if err := c.checkLink(s); err != nil {
		return err
	}
	if s.Number == 1 || s.AcceptsBreak {
		c.watching = s.Time
	}
	log, err := c.checkContent(ctx, s, stored.received)
	if err != nil {
		return err
	}
	c.accept(s, log)
	return nil
}

// checkSignatures demands a key that also signed the seal before. So a key takes over only with the consent of the one
// before it, and a key that was retired cannot come back.
func (c *checker) checkSignatures(s seal.Signed) error {
	var signed []*KeyUse
	handedOver := s.Number == 1
	for i, key := range c.options.Keys {
		if s.SignedBy(key) {
			use := &c.report.Keys[i]
			signed = append(signed, use)
			handedOver = handedOver || use.Last == c.previous.Number
		}
	}
	if len(signed) == 0 {
		p := c.problem("has no valid signature by a key that was given: it claims one by %s", strings.Join(s.Keys, " and "))
		p.Hint = "Either the key is wrong, or the seal was altered or forged. If keys were rotated, give --key for each."
		return p
	}
	if !handedOver {
		return c.problem("is signed by %s, and no key that was given signed both it and seal %d", signed[0].Name, c.previous.Number)
	}
	for _, use := range signed {
		use.First = cmp.Or(use.First, s.Number)
		use.Last = s.Number
	}
	return nil
}

// checkLink checks that a seal goes on from the one before.
func (c *checker) checkLink(s seal.Signed) error {
	previous := c.previous
	sameChain := s.Chain == previous.Chain && s.Start == previous.Start && s.End.Frame >= previous.End.Frame
	switch {
	case s.Previous != previous.Hash():
		return c.problem("is forked: it follows a seal with hash %.12s, and seal %d has hash %.12s", s.Previous, previous.Number, previous.Hash())
	case s.Number == c.head.Number && !bytes.Equal(s.Data, c.head.Data):
		return c.problem("is forked: the archive's head is another seal of that number")
	case previous.Refusal != nil && !s.AcceptsBreak:
		return c.refused()
	case s.Number > 1 && !sameChain && previous.Refusal == nil:
		return c.problem("does not go on from the frames of seal %d", previous.Number)
	}
	return nil
}

func (c *checker) refused() *Problem {
	s := c.previous
	return &Problem{
		Seal: s.Number, Frame: s.Refusal.Frame, Sequence: s.Refusal.Seq,
		Message: fmt.Sprintf("seal %d (%s) says that the log stopped being the one that was sealed: %s", s.Number, clock(s.Time), s.Refusal),
		Hint: fmt.Sprintf("The archive still holds what was sealed. If the cause is a restore or a repair that you know of, "+
			"the key holder can go on with `berth seal --accept-break %d`.", s.Number),
	}
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// accept adds a sound seal to the report.
func (c *checker) accept(s seal.Signed, log *Log) {
	r := &c.report
	if c.previous.Refusal != nil {
		b := Break{Seal: s.Number, Time: s.Time, Cause: c.previous.Refusal.String()}
		if s.Chain != c.previous.Chain {
			b.Earlier = strings.TrimRight(r.Archive, "/") + "/" + c.previous.Chain
		}
		r.Breaks = append(r.Breaks, b)
	}
	r.Seals = s.Number
	r.From = cmp.Or(r.From, s.Time)
	r.To = s.Time
	r.Closed = s.Closing
	if c.archive.chain == "" || c.archive.chain == s.Chain {
		if c.previous.Refusal != nil && s.Chain != c.previous.Chain {
			r.Replaced = s.Time
		}
		r.Log = log
		r.Cluster = s.Cluster
		r.Chain = s.Chain
		r.Start = s.Start
		r.End = s.End
	}
	c.previous = s
}

// checkEnd makes the checks that need all the seals.
func (c *checker) checkEnd(ctx context.Context) error {
	if c.previous.Refusal != nil {
		return c.refused()
	}
	// A sealer that is killed right after its first seal has no head yet.
	if c.headErr != nil && (c.previous.Number > 1 || c.previous.Closing) {
		p := c.problem("may have been removed: the archive's head, which names the newest seal, is missing or damaged")
		p.Hint = "A sealer writes the head again with its next seal."
		return p
	}
	// Otherwise a thief of one key could sign a whole history with that key alone.
	for _, use := range c.report.Keys {
		if use.First == 0 {
			return &Problem{Message: fmt.Sprintf("the key %s signed none of seals 1 to %d: it is wrong, or its seals were removed", use.Name, c.previous.Number)}
		}
	}
	if err := c.checkUnlisted(); err != nil {
		return err
	}
	if err := c.checkLive(ctx); err != nil {
		return err
	}
	c.checkOverdue()
	return nil
}

func (c *checker) checkLive(ctx context.Context) error {
	live := c.options.Live
	if live == nil || c.report.Log == nil {
		return nil
	}
	damage, err := eventlog.Divergence(ctx, c.report.Log, live)
	if err != nil {
		return err
	}
	if damage != nil {
		number := c.report.Log.Seal().Number
		return &Problem{Seal: number, Frame: damage.Frame, Sequence: damage.Seq, Message: fmt.Sprintf("the live log does not go on from seal %d: %v", number, damage)}
	}
	span, err := eventlog.SpanOf(ctx, live)
	if err != nil {
		return err
	}
	c.report.Unsealed = &Unsealed{}
	if span.End.Seq <= c.report.End.Seq {
		return nil
	}
	first, err := eventlog.Locate(ctx, live, c.report.End.Seq+1)
	c.report.Unsealed = &Unsealed{Events: span.End.Seq - c.report.End.Seq, Since: first.Time}
	return err
}
