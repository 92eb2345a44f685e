package archive

import (
	"time"

	"github.com/berth-scheduler/berth/eventlog"
)

// Report is what Check found. If a problem stopped it, the report goes up to the last seal before that.
type Report struct {
	OK         bool       `json:"ok"`
	Archive    string     `json:"archive"`
	Protection Protection `json:"protection"`
	// Seals is how many were checked, from number 1 on. From and To are the times of the first and the last.
	Seals uint64    `json:"count"`
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	// Closed says that the sealer stopped in an orderly way at the last seal.
	Closed          bool     `json:"closed"`
	Keys            []KeyUse `json:"keys"`
	MaxDelaySeconds float64  `json:"maxDelaySeconds"`

	// These describe the chain that is read. Its seals cover the events after Start, up to End.
	Cluster string            `json:"cluster,omitempty"`
	Chain   string            `json:"chain,omitempty"`
	Start   eventlog.Position `json:"start"`
	End     eventlog.Position `json:"end"`
	// Replaced is when it took the place of an earlier chain, if it did.
	Replaced time.Time `json:"replaced,omitzero"`
	// Backlog is the number of its events that were written while there was no sealer, or it was refusing. They were sealed long after.
	Backlog uint64 `json:"backlog"`
	// Unsealed is nil unless the live log was given.
	Unsealed *Unsealed `json:"unsealed,omitempty"`

	Breaks []Break   `json:"breaks,omitempty"`
	Late   []Problem `json:"late,omitempty"`
	// Problem is the first thing that is wrong, or if there is nothing worse, the first of Late.
	Problem *Problem `json:"problem,omitempty"`

	// Log gives exactly what was checked, however the archive grows. It is nil if no seal of the chain was sound.
	Log *Log `json:"-"`
}

// KeyUse is the first and the last seal that a key signed. They are 0 if it signed none.
type KeyUse struct {
	Name  string `json:"name"`
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Unsealed is the part of a live log that comes after the last seal.
type Unsealed struct {
	Events uint64    `json:"events"`
	Since  time.Time `json:"since,omitzero"` // the time of the first
}

// Break is a refusal that the key holder accepted.
type Break struct {
	Seal  uint64    `json:"seal"`
	Time  time.Time `json:"time"`
	Cause string    `json:"cause"`
	// Earlier is the location from which the chain before the break can be read, if the break began another.
	Earlier string `json:"earlier,omitempty"`
}

// Problem is something that is wrong with an archive, and where.
type Problem struct { //nolint:errname // it is a result first, and an error only on its way out of the checker
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
	Seal     uint64 `json:"seal,omitempty"`
	Frame    uint64 `json:"frame,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
}

func (p *Problem) Error() string { return p.Message }
