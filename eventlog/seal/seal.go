package seal

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"

	"github.com/berth-scheduler/berth/eventlog"
)

const (
	version = 1
	// firstLine keeps a note that the same key signed for another purpose from passing for a seal.
	firstLine = "berth-seal %d\n"
)

// Seal says that at some time a log ended at some position, and which files of the archive were added to hold it.
type Seal struct {
	Number uint64    `json:"number"` // from 1, with no gap
	Time   time.Time `json:"time"`   // by the sealer's clock
	// IntervalSeconds is the time after which the sealer means to make the next seal.
	IntervalSeconds float64 `json:"intervalSeconds"`
	// Keys names those that sign. Anyone can add a signature to a note, so a stolen key could otherwise take over at any old seal.
	Keys []string `json:"keys"`
	// Previous is the hash of the seal before, signatures included.
	Previous   eventlog.Hash `json:"previous"`
	Cluster    string        `json:"cluster,omitempty"`    // as in the last Epoch
	Generation string        `json:"generation,omitempty"` // as in eventlog.Bounds

	// Chain is the archive's folder for the frames after Start. Only a break begins another.
	Chain string            `json:"chain"`
	Start eventlog.Position `json:"start"`
	End   eventlog.Position `json:"end"`
	Bytes int64             `json:"bytes"` // of the frames from Start to End
	// Snapshot is the last of the chain's blobs so far, in the order of their names.
	Snapshot string `json:"snapshot,omitempty"`
	Files    []File `json:"files,omitempty"`

	// Refusal says that the log does not go on from End. No seal follows without the key holder's consent.
	Refusal *Refusal `json:"refusal,omitempty"`
	// AcceptsBreak is that consent, to the refusal in the seal before.
	AcceptsBreak bool `json:"acceptsBreak,omitempty"`
	// Closing says that the sealer is about to stop.
	Closing bool `json:"closing,omitempty"`
}

// File is a file of the archive.
type File struct {
	Name   string        `json:"name"`
	SHA256 eventlog.Hash `json:"sha256"`
}

// Refusal says where a log stopped being the one that was sealed.
type Refusal struct {
	Frame uint64 `json:"frame"`
	Seq   uint64 `json:"sequence,omitempty"`
	Cause string `json:"cause"`
}

func (r *Refusal) String() string {
	if r.Seq == 0 {
		return fmt.Sprintf("at frame %d, %s", r.Frame, r.Cause)
	}
	return fmt.Sprintf("at frame %d (event %d), %s", r.Frame, r.Seq, r.Cause)
}

// DefaultInterval is the time between two seals, unless the sealer is told another.
const DefaultInterval = time.Minute

// DueAfter is the time after which the next seal is due. A longer interval than the default does not count, or whoever
// runs the sealer could excuse any absence beforehand.
func (s Seal) DueAfter() time.Duration {
	return time.Duration(min(s.IntervalSeconds, DefaultInterval.Seconds()) * float64(time.Second))
}

var chainName = regexp.MustCompile(`^chain-[1-9][0-9]*-[0-9a-f]{8}$`)

// IsChain reports whether a name has the form of Seal.Chain: the number of the chain's first seal, and a random part.
func IsChain(name string) bool { return chainName.MatchString(name) }

// Signed is a seal as it is stored. The zero Signed comes before the first seal.
type Signed struct {
	Seal
	Data []byte
}

// Sign signs a seal with each of the keys.
func Sign(s Seal, keys []PrivateKey) (Signed, error) {
	s.Keys = nil
	var signers []note.Signer
	for _, key := range keys {
		s.Keys = append(s.Keys, key.Public.Name())
		signers = append(signers, key.signer)
	}
	body, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return Signed{}, errors.WithStack(err)
	}
	data, err := note.Sign(&note.Note{Text: fmt.Sprintf(firstLine+"%s\n", version, body)}, signers...)
	return Signed{Seal: s, Data: data}, errors.Wrap(err, "signing the seal")
}

// Parse reads a seal, and does not check who signed it.
func Parse(data []byte) (Signed, error) {
	var unverified *note.UnverifiedNoteError
	if _, err := note.Open(data, nil); !errors.As(err, &unverified) {
		return Signed{}, errors.New("it is not a signed note")
	}
	header, body, _ := strings.Cut(unverified.Note.Text, "\n")
	var found uint64
	if _, err := fmt.Sscanf(header+"\n", firstLine, &found); err != nil {
		return Signed{}, errors.New("it is a signed note, but not a seal")
	}
	if err := eventlog.CheckVersion("seal", found, version); err != nil {
		return Signed{}, err
	}
	s := Signed{Data: data}
	if err := json.Unmarshal([]byte(body), &s.Seal); err != nil {
		return Signed{}, errors.WithStack(err)
	}
	if !s.plausible() {
		return Signed{}, errors.New("its number, positions or file names are impossible")
	}
	return s, nil
}

// plausible keeps a seal that nobody has checked from naming a path outside the archive.
func (s Seal) plausible() bool {
	const tooLarge = 1 << 62
	outside := func(f File) bool { return !fs.ValidPath(f.Name) || !strings.HasPrefix(f.Name, s.Chain+"/") }
	return s.Number > 0 && s.Number < tooLarge && s.Start.Frame <= s.End.Frame && s.End.Frame < tooLarge &&
		IsChain(s.Chain) && !slices.ContainsFunc(s.Files, outside)
}

// Hash is what the next seal has as Previous.
func (s Signed) Hash() eventlog.Hash {
	if s.Number == 0 {
		return eventlog.Hash{}
	}
	return sha256.Sum256(s.Data)
}

// SignedBy reports whether the seal names a key, and has a valid signature by it.
func (s Signed) SignedBy(key PublicKey) bool {
	_, err := note.Open(s.Data, note.VerifierList(key.verifier))
	return err == nil && slices.Contains(s.Keys, key.Name())
}
