package stream

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats.go"
)

// An idle scheduler writes nothing, so the log cannot show that it runs. A reader asks it instead, by a plain NATS
// request that is never stored. Every replica answers, and the reader waits for the one that writes.

// livenessTimeout is how long a reader waits for NATS, and then for the writer.
const livenessTimeout = 3 * time.Second

var (
	// ErrNoScheduler says that no scheduler answered. One that writes format 1 never does.
	ErrNoScheduler = errors.New("no scheduler answers")
	// ErrMayNotAsk says that the reader's NATS user lacks the right to ask.
	ErrMayNotAsk = errors.New("this NATS user may not ask whether a scheduler runs")
)

// Liveness is what a replica says of itself.
type Liveness struct {
	Writing bool `json:"writing"` // it has the log's present Epoch
	Synced  bool `json:"synced"`  // and has caught up with the cluster
	// LogDown says that it cannot append.
	LogDown bool `json:"logDown,omitempty"`
	// CutOff is for how long the API server has not answered it, once that is an outage. A duration needs no common clock.
	CutOff time.Duration `json:"cutOff,omitempty"`
}

func livenessSubject(name string) string { return subjectOf(name) + ".liveness" }

// AnswerLiveness answers readers until the stream is closed. describe must not block.
func (s *Stream) AnswerLiveness(describe func() Liveness) error {
	_, err := s.conn.Subscribe(livenessSubject(s.name), func(request *nats.Msg) {
		// The answer goes out with the writer's rights, so a reader must not be able to aim it at the log.
		if !strings.HasPrefix(request.Reply, nats.InboxPrefix) {
			return
		}
		answer, _ := json.Marshal(describe())
		_ = request.Respond(answer) // the reader asks again
	})
	return errors.Wrapf(err, "subscribing to %s", livenessSubject(s.name))
}

// Liveness implements Reader.
func (c *client) Liveness(ctx context.Context) (Liveness, error) {
	if err := c.checkLeader(ctx); err != nil {
		return Liveness{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, livenessTimeout)
	defer cancel()
	answers, err := c.conn.SubscribeSync(c.conn.NewInbox())
	if err != nil {
		return Liveness{}, errors.WithStack(err)
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := c.askLiveness(ctx, answers.Subject); err != nil {
		return Liveness{}, err
	}
	best, failure := Liveness{}, ErrNoScheduler
	for !best.Writing {
		message, err := answers.NextMsgWithContext(ctx)
		if err != nil {
			break
		}
		var answer Liveness
		if err := json.Unmarshal(message.Data, &answer); err == nil {
			best = answer
			failure = nil
		}
	}
	return best, failure
}

// checkLeader fails if NATS cannot serve the log, which a server without a quorum cannot, though it passes requests on.
func (c *client) checkLeader(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, livenessTimeout)
	defer cancel()
	_, err := c.leaderInfo(ctx, c.name)
	return err
}

// askLiveness sends the request. A server reports a missing right only to the connection, before it confirms the flush.
func (c *client) askLiveness(ctx context.Context, inbox string) error {
	earlier := c.conn.LastError()
	if err := c.conn.PublishRequest(livenessSubject(c.name), inbox, nil); err != nil {
		return errors.WithStack(err)
	}
	if err := c.conn.FlushWithContext(ctx); err != nil {
		return errors.WithStack(err)
	}
	latest := c.conn.LastError()
	isNew := latest != earlier //nolint:errorlint // an equal text may be that of an earlier request
	if isNew && errors.Is(latest, nats.ErrPermissionViolation) && strings.Contains(latest.Error(), livenessSubject(c.name)) {
		return errors.Wrapf(ErrMayNotAsk, "publishing to %s", livenessSubject(c.name))
	}
	return nil
}

func (r *dirReader) Liveness(ctx context.Context) (Liveness, error) {
	log, _ := r.current(ctx, true) // an error is one of the files, which are read only if no scheduler answers
	c, running := log.(*client)
	if !running {
		return Liveness{}, ErrNoScheduler
	}
	answer, err := c.Liveness(ctx)
	switch {
	case err == nil:
		return answer, nil
	case errors.IsAny(err, ErrNoScheduler, ErrMayNotAsk):
		// The embedded server answers, and it lives in its scheduler, which is an older one.
		return Liveness{Writing: true, Synced: true}, nil
	default:
		return Liveness{}, ErrNoScheduler
	}
}
