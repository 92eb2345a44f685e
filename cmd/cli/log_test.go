package cli

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/source"
)

func (t storageTest) logOf(manifests string) *source.Source {
	from := fromFlags{from: filepath.Join(t.TempDir(), "log")}
	t.simulate("", "-f", t.file(manifests), "--data-dir", from.from)
	src, err := from.openLog(t.Context())
	t.check(err)
	t.Cleanup(src.Close)
	return src
}

func TestAFollowedFilterTakesPodsThatComeLater(test *testing.T) {
	t := storageTest{test}
	const others = "{apiVersion: v1, kind: Pod, metadata: {name: lone}, spec: {containers: [{name: a}]}}\n---\n"
	empty, some, later := t.logOf(oneNode), t.logOf(oneNode+workload("Deployment", 1)), t.logOf(oneNode+others+workload("Deployment", 3))
	for _, c := range []struct {
		start  *source.Source
		target string
		pods   int
	}{{some, "deploy/web", 3}, {empty, "deploy/web", 3}, {empty, "web", 3}, {empty, "pod/lone", 1}, {empty, "default/lone", 1}, {empty, "sts/web", 0}} {
		flags := logFilterFlags{pod: c.target, types: []string{"Decision"}}
		filter, _, err := flags.resolve(t.Context(), c.start, true)
		t.check(err)
		decisions := 0
		for _, err := range journal.Read(t.Context(), later, 1, 1000, filter) {
			t.check(err)
			decisions++
		}
		if decisions != c.pods {
			t.Errorf("%s: %d decisions, want %d", c.target, decisions, c.pods)
		}
	}
}

func TestAFeedResumesAtTheEndOfAStoppedLog(test *testing.T) {
	t := storageTest{test}
	src := t.logOf(oneNode)
	held, err := src.Range(t.Context())
	t.check(err)
	for _, since := range []string{"1s", fmt.Sprint(held.Newest.Seq + 1)} {
		flags := logFlags{span: rangeFlags{since: since, follow: true}}
		if first, _, err := flags.span.resolve(t.Context(), src); err != nil || first != held.Newest.Seq+1 {
			t.Errorf("--since %s: event %d, %v", since, first, err)
		}
	}
}

func TestFilteredJSONStillTellsOfGaps(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	t.record(dir, "one", 1, 0)
	t.record(dir, "one", 1, 0)
	if out := t.berth(exitYes, "before event 5, nothing was recording", "log", "--from", dir, "--type", "Decision", "-o", "json"); len(out) > 0 {
		t.Errorf("standard output holds %s", out)
	}
}
