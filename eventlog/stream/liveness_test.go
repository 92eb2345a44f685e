package stream

import (
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/berth-scheduler/berth/eventlog/internal/logtest"
)

func TestLivenessNeedsOnlyTheDocumentedRights(t *testing.T) {
	reading := []string{"$JS.API.>"}
	address := serve(t, &server.Options{Users: []*server.User{
		{Username: "writer", Password: "w", Permissions: &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{"$JS.API.>", "$KV.>", "$O.>", "berth.BERTH"}},
			Subscribe: &server.SubjectPermission{Allow: []string{"_INBOX.>", "berth.BERTH.liveness"}},
			Response:  &server.ResponsePermission{MaxMsgs: 1},
		}},
		{Username: "reader", Password: "r", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: append(reading, "berth.BERTH.liveness")}}},
		{Username: "narrow", Password: "n", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: reading}}},
	}}).Addr().String()
	ask := func(user string) (Liveness, error) {
		reader, err := ReadRemote(t.Context(), Remote{URL: "nats://" + user + "@" + address})
		check(t, err)
		defer reader.Close()
		return reader.Liveness(t.Context())
	}

	standby := mustOpen(t, at("nats://writer:w@"+address))
	if _, err := ask("reader:r"); !errors.Is(err, ErrNoScheduler) {
		t.Errorf("with no replica that answers: %v", err)
	}
	leader := mustOpen(t, at("nats://writer:w@"+address))
	leading := Liveness{Writing: true, Synced: true}
	check(t, standby.AnswerLiveness(func() Liveness { return Liveness{} }))
	check(t, leader.AnswerLiveness(func() Liveness { return leading }))
	check(t, errors.Join(standby.conn.Flush(), leader.conn.Flush()))
	for range 10 {
		if got, err := ask("reader:r"); err != nil || got != leading {
			t.Fatalf("beside a standby: %+v, %v", got, err)
		}
	}
	if _, err := ask("narrow:n"); !errors.Is(err, ErrMayNotAsk) {
		t.Errorf("without the right: %v", err)
	}
}

func TestALivenessAnswerNeverGoesToTheLog(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, Options{Dir: dir})
	logtest.Append(t, s, logtest.Frames("a", origin, 3, 10))
	check(t, s.AnswerLiveness(func() Liveness { return Liveness{Writing: true} }))
	check(t, s.conn.Flush())
	conn, err := nats.Connect("", nats.InProcessServer(directory(dir)))
	check(t, err)
	defer conn.Close()
	check(t, conn.PublishRequest(livenessSubject(DefaultName), subjectOf(DefaultName), nil))
	// Requests are answered in order, so the first has been dealt with after this one.
	_, err = conn.RequestWithContext(t.Context(), livenessSubject(DefaultName), nil)
	check(t, err)
	logtest.WantEvents(t, s, origin, 3)
}
