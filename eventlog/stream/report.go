package stream

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go/jetstream"
)

// A sealer may only read, so it reports its newest seal as a reader asks for a hold: by an idle consumer, which has the
// seal in its metadata. The consumer lives in memory, so the sealer repeats the report.
const (
	reportPrefix = "sealer-"
	reportKey    = "berth.seal"
	// reportLife is longer than retention goes without looking.
	reportLife = 5 * time.Minute
)

// Reporter is a Reader through which a sealer can tell the scheduler what it has stored.
type Reporter interface {
	// ReportSeal replaces this reader's last report. It does nothing while no server has the log open.
	ReportSeal(ctx context.Context, seal []byte) error
}

// ReportSeal implements Reporter. It is not safe for concurrent use.
func (c *client) ReportSeal(ctx context.Context, seal []byte) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	// A new name also replaces a report that went down with its server.
	name := reportPrefix + rand.Text()
	_, err := c.js.CreateConsumer(ctx, c.name, jetstream.ConsumerConfig{
		Name: name, Description: "A sealer tells Berth's retention what it has stored", Metadata: map[string]string{reportKey: string(seal)},
		DeliverPolicy: jetstream.DeliverNewPolicy, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: reportLife,
	})
	if err != nil {
		return errors.Wrapf(err, "reporting the seal to the stream %s", c.name)
	}
	if c.report != "" {
		_ = c.js.DeleteConsumer(ctx, c.name, c.report) // else it expires
	}
	c.report = name
	return nil
}

func (r *dirReader) ReportSeal(ctx context.Context, seal []byte) error {
	log, err := r.current(ctx, true)
	if c, running := log.(*client); running {
		return c.ReportSeal(ctx, seal)
	}
	return err
}

// ReportedSeals returns what readers have lately reported. Any reader can, so the caller must check the signatures.
func (s *Stream) ReportedSeals(ctx context.Context) ([][]byte, error) {
	reports, err := s.consumersNamed(ctx, reportPrefix)
	var seals [][]byte
	for _, report := range reports {
		seals = append(seals, []byte(report.Config.Metadata[reportKey]))
	}
	return seals, err
}
