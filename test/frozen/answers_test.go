package frozen

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestEveryLogVerifies(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		result, err := replay.Verify(t.Context(), r.log, replay.VerifyOptions{Digest: true})
		must(t, err)
		today, err := json.Marshal(result)
		must(t, err)
		if !result.OK {
			t.Fatalf("the log does not verify: %s", today)
		}
		for _, change := range changedValues(t, r.answers.Verification, today) {
			t.Error(change)
		}
	})
}

func TestTheStateHasTheSameDigestAfterEveryEvent(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		state, _, err := store.Oldest(t.Context(), r.log)
		must(t, err)
		for i, event := range r.events(t) {
			must(t, state.Apply(event))
			digest, recorded := state.Digest(), r.answers.Events[i].State
			if !strings.HasPrefix(digest, recorded) {
				t.Fatalf("after event %d (%s) the digest is %s, and it began with %s", event.Seq, event.Body.Type(), digest, recorded)
			}
		}
	})
}

func TestExplanationsAreTheSame(t *testing.T) {
	eachRecording(t, func(t *testing.T, r *recording) {
		t.Parallel()
		explainer := explain.New(r.log, scheduler.Options{})
		for _, recorded := range sample(r.answers.Stories) {
			story, err := explainer.Explain(t.Context(), explain.Request{Target: recorded.Target, Node: recorded.Node})
			must(t, err)
			today, err := json.Marshal(story)
			must(t, err)
			changes := compareJSON("", withoutAdvice(decodeJSON(t, recorded.Story)), withoutAdvice(decodeJSON(t, today)))
			if len(changes) > 0 {
				t.Errorf("explain %s --node=%s has %d change(s); the first is %s", recorded.Target, recorded.Node, len(changes), changes[0])
			}
		}
	})
}

func TestPrintedExplanationsKeepTheirLines(t *testing.T) {
	program := cluster.Build(t, "./cmd/berth")
	eachRecording(t, func(t *testing.T, r *recording) {
		for _, recorded := range sample(r.answers.Texts) {
			today, err := process.Output(t.Context(), program, "explain", recorded.Target, "--from", r.from)
			must(t, err)
			if lost := firstLostLine(textWithoutAdvice(recorded.Text), textWithoutAdvice(today)); lost != "" {
				t.Errorf("explain %s no longer prints %q:\n%s", recorded.Target, lost, today)
			}
		}
	})
}

// sample returns all of a list, or with -short every tenth element.
func sample[T any](all []T) (some []T) {
	if !testing.Short() {
		return all
	}
	for i := 0; i < len(all); i += 10 {
		some = append(some, all[i])
	}
	return some
}
