package election

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const logMark = "_berth-log-"

// Identity names one start of one replica. It is the lease's holder, where it also tells other replicas which log this one writes.
type Identity struct{ host, start, log string }

// NewIdentity returns a new identity. log is any text that is equal for the writers of one log, and for no others.
func NewIdentity(host, log string) Identity {
	digest := sha256.Sum256([]byte(log))
	return Identity{host: host, start: strings.ToLower(rand.Text()[:8]), log: hex.EncodeToString(digest[:6])}
}

// Process is the identity without its log.
func (i Identity) Process() string { return i.host + "_" + i.start }

func (i Identity) String() string { return i.Process() + logMark + i.log }

// parseIdentity is false for a holder that is no Berth.
func parseIdentity(holder string) (Identity, bool) {
	process, log, ok := strings.Cut(holder, logMark)
	cut := strings.LastIndexByte(process, '_')
	if !ok || cut < 0 {
		return Identity{}, false
	}
	return Identity{host: process[:cut], start: process[cut+1:], log: log}, true
}
