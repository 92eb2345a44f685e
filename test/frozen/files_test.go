package frozen

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestNoFrozenFileHasChanged(t *testing.T) {
	list, err := os.ReadFile(filepath.Join(corpusDir, "SHA256SUMS"))
	must(t, err)
	unseen := map[string]string{}
	for line := range strings.Lines(string(list)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		unseen[name] = sum
	}
	files, err := os.ReadDir(corpusDir)
	must(t, err)
	for _, file := range files {
		name := file.Name()
		if name == "README.md" || name == "SHA256SUMS" {
			continue
		}
		content, err := os.ReadFile(filepath.Join(corpusDir, name))
		must(t, err)
		if fmt.Sprintf("%x", sha256.Sum256(content)) != unseen[name] {
			t.Errorf("%s is not the file that was frozen; take it back from version control", name)
		}
		delete(unseen, name)
	}
	for name := range unseen {
		t.Errorf("%s is missing", name)
	}
}

// The last value of each range is named here, so that a value which a later release adds is not asked for.
func TestTheCorpusHoldsEverythingThatTheReleaseCouldLog(t *testing.T) {
	held := map[fmt.Stringer]bool{}
	eachRecording(t, func(t *testing.T, r *recording) {
		for _, event := range r.events(t) {
			held[event.Body.Type()] = true
			for _, value := range enumerationsOf(event.Body) {
				held[value] = true
			}
		}
	})
	requireRange(t, held, eventlog.TypeEpoch, eventlog.TypeCheckpoint)
	requireRange(t, held, eventlog.KindPod, eventlog.KindResourceSlice)
	requireRange(t, held, eventlog.ModeLive, eventlog.ModeSimulated)
	requireRange(t, held, eventlog.OpAdded, eventlog.OpDeleted)
	requireRange(t, held, eventlog.TopicDevices, eventlog.TopicPreempt)
	requireRange(t, held, eventlog.ReplyApproved, eventlog.ReplyUnresolvable)
	requireRange(t, held, eventlog.ActionBind, eventlog.ActionWithdraw)
	requireRange(t, held, eventlog.AgreementTop, eventlog.AgreementUnknown)
	requireRange(t, held, eventlog.ResultDone, eventlog.ResultMoot)
	// CausePeriodic is left out: the safety net logs a decision only after a missed wake-up.
	requireRange(t, held, eventlog.CauseArrived, eventlog.CauseBackoff)
}

func enumerationsOf(body eventlog.Body) []fmt.Stringer {
	switch body := body.(type) {
	case *eventlog.Epoch:
		return []fmt.Stringer{body.Mode}
	case *eventlog.Observed:
		return []fmt.Stringer{body.Kind, body.Op}
	case *eventlog.Answer:
		values := []fmt.Stringer{body.Topic}
		for _, node := range body.Nodes {
			values = append(values, node.Reply)
		}
		return values
	case *eventlog.Decision:
		return []fmt.Stringer{body.Action, body.Cause}
	case *eventlog.Verdict:
		return []fmt.Stringer{body.Agreement}
	case *eventlog.Outcome:
		return []fmt.Stringer{body.Result}
	default:
		return nil
	}
}

type enumeration interface {
	~uint8
	fmt.Stringer
}

func requireRange[E enumeration](t *testing.T, held map[fmt.Stringer]bool, first, last E) {
	t.Helper()
	for value := first; value <= last; value++ {
		if !held[value] {
			t.Errorf("no frozen log holds the %T %s", value, value)
		}
	}
}
