package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/replay/source"
)

// follow returns the result of following a log to its end, and all that was said.
func follow(t *testing.T, src *source.Source, rules []*Rule) (Result, string) {
	var said strings.Builder
	result, err := Follow(t.Context(), src, rules, stretchOf(t, src, "", ""), NewMetrics(rules), func(u Update) error {
		_, err := fmt.Fprintf(&said, "%+v\n", u)
		return err
	})
	must(t, err)
	return result, said.String()
}

func expectDoubt(t *testing.T, r *Report, want string) {
	t.Helper()
	if r.OK != (want == "") || !strings.Contains(strings.Join(r.Doubts, " "), want) {
		t.Errorf("want the doubt %q, got %s with %q", want, r.Result, r.Doubts)
	}
}

func TestAnOutageIsUnknownAndHidesNoLaterViolation(t *testing.T) {
	h := europe(t)
	rules := exampleRules(t)[2:]
	since := timeOf(h.put(newPod("shop", "web", "n1")))
	began := h.emit(&eventlog.Outage{Since: since})
	expectDoubt(t, run(t, h.source(), rules, "", ""), "last heard from the API server")
	if result, said := follow(t, h.source(), rules); result != Unknown {
		t.Errorf("a log that ends in an outage is %s:\n%s", result, said)
	}

	h.emit(&eventlog.Outage{Since: since, Over: true})
	expectDoubt(t, run(t, h.source(), rules, "", ""), "last heard from the API server")
	h.put(newNode("n1", region, "us-east"))
	during := timeOf(began).Add(time.Millisecond).Format(time.RFC3339Nano)
	if r := run(t, h.source(), rules, during, ""); r.Result != Violated || len(r.Doubts) != 1 {
		t.Errorf("a stretch that begins in the outage is %s, with %q", r.Result, r.Doubts)
	}

	since = timeOf(h.state.Seq())
	h.emit(&eventlog.Outage{Since: since})
	h.emit(&eventlog.Outage{Since: since, Over: true})
	if r := run(t, h.source(), rules, "", ""); len(r.Violations) != 1 || !r.Violations[0].AcrossGap {
		t.Error("a violation is said to have lasted through an outage")
	}
}

func TestFollowSaysWhereATrimmedLogStarts(t *testing.T) {
	h := europe(t)
	h.put(newPod("shop", "web", "n1"))
	last := h.put(newPod("shop", "db", "n1"))
	if result, said := follow(t, h.export(last, last), exampleRules(t)); result != Passed || !strings.Contains(said, "covers only the time since") {
		t.Errorf("%s:\n%s", result, said)
	}
}

func TestChangesThatWereHeldBackAreUnknown(t *testing.T) {
	const heldBack = "unknown for the namespace shop"
	h := europe(t)
	rules := []*Rule{ruleOf(t, "!('pci' in pod.labels)")}
	h.put(newPod("shop", "web", "n1"))
	h.emit(&eventlog.Overdraft{Namespace: "shop"})
	h.put(newPod("shop", "db", "n1"))
	during := h.put(newPod("shop", "cache", "n1"))
	expectDoubt(t, run(t, h.export(during, during), rules, "", ""), heldBack)
	if result, said := follow(t, h.source(), rules); result != Unknown || !strings.Contains(said, heldBack) {
		t.Errorf("%s:\n%s", result, said)
	}

	h.emit(&eventlog.Overdraft{Namespace: "shop", Over: true})
	after := h.put(newPod("shop", "job", "n1"))
	expectDoubt(t, run(t, h.source(), rules, "", ""), heldBack)
	expectDoubt(t, run(t, h.source(), rules, fmt.Sprint(after), ""), "")
	expectDoubt(t, run(t, h.source(), exampleRules(t)[2:], "", ""), "")
}

func TestChangesThatAListReplacedAreUnknown(t *testing.T) {
	for kind, want := range map[eventlog.Kind]string{eventlog.KindPod: "changes to Pods", eventlog.KindNode: "changes to Nodes", eventlog.KindNamespace: ""} {
		h := europe(t)
		h.emit(&eventlog.Synced{Kinds: []eventlog.SyncedKind{{Kind: kind, Version: 9}}})
		expectDoubt(t, run(t, h.source(), exampleRules(t)[2:], "", ""), want)
	}
}

func TestALogThatReplacedASealedOneProvesNoPass(t *testing.T) {
	for replaced, want := range map[time.Time]string{{}: "", timeOf(2): "", timeOf(5): "took the place"} {
		r := run(t, europe(t).source(), exampleRules(t), "", "")
		r.SetSeals(&archive.Report{OK: true, Replaced: replaced})
		expectDoubt(t, r, want)
	}
}
