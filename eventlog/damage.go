package eventlog

import (
	stderrors "errors"
	"fmt"

	"github.com/cockroachdb/errors"
)

var (
	// ErrFenced says that another writer has appended in this writer's place.
	ErrFenced = errors.New("fenced: another writer has taken over the log")
	// ErrPurged says that retention has removed a frame.
	ErrPurged = errors.New("removed by retention")
	// ErrNoBlob says that a log has no blob of that name.
	ErrNoBlob = errors.New("no such blob")
)

// Damage says where a log stops being what was written.
type Damage struct { //nolint:errname // it is a finding that reports show, as much as an error
	Frame uint64 `json:"frame"`              // the first frame that cannot be trusted; 0 if the damage is to no one frame
	Seq   uint64 `json:"sequence,omitempty"` // the first event that cannot be trusted, if known
	Cause string `json:"cause"`
	// Reached is set if all that is wrong is that the log once had this position, and ends before it or has another frame there.
	Reached Position `json:"-"`
	// Stored is what lies in the place of the frame, if the storage still has any bytes there.
	Stored []byte `json:"-"`
	// Hint is the way out, if it is not the usual one.
	Hint string `json:"-"`
}

func (d *Damage) Error() string {
	switch {
	case d.Frame == 0:
		return "the log is damaged: " + d.Cause
	case d.Seq == 0:
		return fmt.Sprintf("the log is damaged at frame %d: %s", d.Frame, d.Cause)
	default:
		return fmt.Sprintf("the log is damaged at frame %d (event %d): %s", d.Frame, d.Seq, d.Cause)
	}
}

// ErrorHint gives the way out.
func (d *Damage) ErrorHint() string {
	if d.Hint != "" {
		return d.Hint
	}
	return "If this is a bundle, copy or export it again. If it is a scheduler's log, stop the scheduler and run `berth repair`: it keeps the damaged log aside " +
		"and starts a new chain. Or put a backup in its place with `berth restore`."
}

// Damaged returns a *Damage at a frame.
func Damaged(frame uint64, format string, args ...any) error {
	return &Damage{Frame: frame, Cause: fmt.Sprintf(format, args...)}
}

// AsDamage returns the *Damage that err wraps, or nil if it wraps none.
func AsDamage(err error) *Damage {
	damage, _ := stderrors.AsType[*Damage](err)
	return damage
}

// CutTail returns the *Damage of a log whose last frame comes before a position that it had reached.
func CutTail(last uint64, reached Position) error {
	cause := fmt.Sprintf("the tail is cut: the log ends before it, but had reached frame %d (event %d)", reached.Frame, reached.Seq)
	return &Damage{Frame: last + 1, Cause: cause, Reached: reached}
}

// NewerFormat says that something was written by a later Berth.
type NewerFormat struct { //nolint:errname // named as Damage is
	Format         string
	Version, Known uint64
}

func (n *NewerFormat) Error() string {
	return fmt.Sprintf("%s format version %d is newer than version %d, the newest that this berth reads", n.Format, n.Version, n.Known)
}

// ErrorHint gives the way out.
func (*NewerFormat) ErrorHint() string { return "Use the berth that wrote it, or a later one." }

// CheckVersion refuses a version of a format other than 1 to known.
func CheckVersion(format string, version, known uint64) error {
	if version > known {
		return &NewerFormat{Format: format, Version: version, Known: known}
	}
	if version == 0 {
		return errors.Newf("there is no %s format version 0", format)
	}
	return nil
}
