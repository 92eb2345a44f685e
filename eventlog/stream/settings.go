package stream

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// The keys of the stream's metadata.
const (
	idKey         = "berth.id"          // a random name for this very stream
	generationKey = "berth.generation"  // eventlog.Bounds.Generation
	breakKey      = "berth.break"       // what the first Epoch after a repair or a restore must say
	breakAfterKey = "berth.break-after" // the frame that this Epoch follows
	lostKey       = "berth.lost"        // what the first Epoch after a lost tail must say
	lostAfterKey  = "berth.lost-after"  // the last event that was left
	skipsKey      = "berth.skips"       // the numbering
	reservedKey   = "berth.reserved"    // reservation.total
)

func generationOf(info *jetstream.StreamInfo) string { return info.Config.Metadata[generationKey] }

// numberIn returns a number from the stream's metadata, or 0 if the key is absent or holds anything else.
func numberIn(info *jetstream.StreamInfo, key string) uint64 {
	number, _ := strconv.ParseUint(info.Config.Metadata[key], 10, 63)
	return number
}

func subjectOf(name string) string  { return "berth." + name }
func headBucket(name string) string { return name + "_head" }
func blobBucket(name string) string { return name + "_snapshots" }

// settings describes a stream from which only Purge ever removes a frame.
func settings(name string, replicas int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        name,
		Description: "Berth's event log",
		Subjects:    []string{subjectOf(name)},
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
		Retention:   jetstream.LimitsPolicy,
		Discard:     jetstream.DiscardNew,
		DenyDelete:  true,
		Metadata:    map[string]string{idKey: rand.Text()},
		// Message ids are never sent, and the server rescans this window at each start.
		Duplicates: 100 * time.Millisecond,
	}
}

// newSettings describes the stream that this log creates. An external one is limited from the start.
func (s *Stream) newSettings(replicas int) jetstream.StreamConfig {
	config := settings(s.name, replicas)
	if s.external() {
		config.MaxBytes = initialLimit
		config.Metadata[reservedKey] = "0"
	}
	return config
}

// updateStream changes a stream's configuration, from a fresh copy, since other replicas change it too.
func (s *Stream) updateStream(ctx context.Context, name string, change func(*jetstream.StreamInfo)) error {
	info, err := s.streamInfo(ctx, name)
	if err != nil {
		return err
	}
	if info.Config.Metadata == nil {
		info.Config.Metadata = map[string]string{}
	}
	change(info)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = s.js.UpdateStream(ctx, info.Config)
	return errors.Wrapf(err, "updating the stream %s", name)
}

// checkSettings names each setting with which the stream could lose or alter frames.
func checkSettings(c jetstream.StreamConfig, replicas int) error {
	var wrong []string
	need := func(holds bool, setting string) {
		if !holds {
			wrong = append(wrong, setting)
		}
	}
	need(slices.Equal(c.Subjects, []string{subjectOf(c.Name)}), "the one subject "+subjectOf(c.Name))
	need(c.Storage == jetstream.FileStorage, "file storage")
	need(c.Replicas >= replicas, fmt.Sprintf("%d replicas, not %d", replicas, c.Replicas))
	need(c.Retention == jetstream.LimitsPolicy, "retention by limits")
	need(c.Discard == jetstream.DiscardNew, "discard new")
	need(c.MaxAge == 0 && !c.AllowMsgTTL, "no age limit")
	need(c.MaxMsgs <= 0 && c.MaxMsgsPerSubject <= 0, "no limit on the number of messages")
	need(c.MaxMsgSize <= 0 || c.MaxMsgSize > eventlog.MaxFrameSize+1024, "room for a whole frame in a message")
	need(c.DenyDelete && !c.AllowRollup, "deletes and roll-ups denied")
	need(!c.DenyPurge && !c.Sealed, "purging allowed")
	need(!c.AllowDirect, "direct gets off")
	need(!c.NoAck, "acknowledgements")
	need(c.PersistMode != jetstream.AsyncPersistMode, "the default persist mode")
	need(c.Mirror == nil && len(c.Sources) == 0, "no mirror or source")
	if len(wrong) == 0 {
		return nil
	}
	return errors.WithHint(errors.Newf("the stream %s is not safe for the log: it needs %s", c.Name, strings.Join(wrong, "; ")),
		"Correct it with `nats stream edit`, or let berth create a stream: give it another --nats-stream and an empty --data-dir.")
}
