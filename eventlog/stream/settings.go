package stream

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/berth-scheduler/berth/eventlog"
)

// The keys of the stream's metadata.
const (
	idKey         = "berth.id"
	generationKey = "berth.generation"
	breakKey      = "berth.break"
	breakAfterKey = "berth.break-after"
	lostKey       = "berth.lost"
	lostAfterKey  = "berth.lost-after"
	skipsKey      = "berth.skips"
	reservedKey   = "berth.reserved"
)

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
	for _, rule := range []struct {
		holds bool
		want  string
	}{
		{slices.Equal(c.Subjects, []string{subjectOf(c.Name)}), "the one subject " + subjectOf(c.Name)},
		{c.Storage == jetstream.FileStorage, "file storage"},
		{c.Replicas >= replicas, fmt.Sprintf("%d replicas, not %d", replicas, c.Replicas)},
		{c.Retention == jetstream.LimitsPolicy, "retention by limits"},
		{c.Discard == jetstream.DiscardNew, "discard new"},
		{c.MaxAge == 0 && !c.AllowMsgTTL, "no age limit"},
		{c.MaxMsgs <= 0 && c.MaxMsgsPerSubject <= 0, "no limit on the number of messages"},
		{c.MaxMsgSize <= 0 || c.MaxMsgSize > eventlog.MaxFrameSize+1024, "room for a whole frame in a message"},
		{c.DenyDelete && !c.AllowRollup, "deletes and roll-ups denied"},
		{!c.DenyPurge && !c.Sealed, "purging allowed"},
		{!c.AllowDirect, "direct gets off"},
		{!c.NoAck, "acknowledgements"},
		{c.PersistMode != jetstream.AsyncPersistMode, "the default persist mode"},
		{c.Mirror == nil && len(c.Sources) == 0, "no mirror or source"},
	} {
		if !rule.holds {
			wrong = append(wrong, rule.want)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	return errors.WithHint(errors.Newf("the stream %s is not safe for the log: it needs %s", c.Name, strings.Join(wrong, "; ")),
		"Correct it with `nats stream edit`, or let berth create a stream: give it another --nats-stream and an empty --data-dir.")
}
