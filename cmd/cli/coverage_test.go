package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestATrimmedLogSaysWhereItBegins(test *testing.T) {
	t := storageTest{test}
	dir := t.TempDir()
	t.record(dir, "one", 9, 5)
	bundle := filepath.Join(t.TempDir(), "bundle")
	for _, command := range []string{"log --since 30d", "log --since 2", "diff 30d", "replay --since 30d", "export --force --since 30d --to " + bundle} {
		args := append(strings.Fields(command), "--from", dir)
		if out := t.berth(exitYes, "", args...); !strings.Contains(string(out), "no longer holds the events up to 4") {
			t.Errorf("%s:\n%s", command, out)
		}
		var answer struct {
			Coverage struct{ Complete, Trimmed, BeforeLog bool }
		}
		t.check(json.NewDecoder(strings.NewReader(string(t.berth(exitYes, "", append(args, "-o", "json")...)))).Decode(&answer))
		if c := answer.Coverage; c.Complete || !c.Trimmed || !c.BeforeLog {
			t.Errorf("%s -o json: %+v", command, c)
		}
	}
	t.berth(exitUnknown, "no longer holds", "explain", "gone", "--from", dir)
	t.berth(exitYes, "no longer holds", "log", "--since", "30d", "--type", "Decision", "-o", "json", "--from", dir)
}

func TestVerifyTellsAnExpiredHeadFromARewrittenLog(test *testing.T) {
	t := storageTest{test}
	dir, other := t.TempDir(), t.TempDir()
	verify := func(status int, want, head string) {
		t.Helper()
		t.berth(status, want, "verify", "--from", dir, "--head", head)
	}
	t.record(dir, "one", 1, 0)
	early := t.status("--from", dir).Head.Hash
	t.record(other, "one", 9, 0)
	foreign := t.status("--from", other).Head.Hash
	zero := strings.Repeat("0", 64)
	verify(exitYes, "--head 4:"+early, early)
	verify(exitYes, "verifies", "4:"+early)
	verify(exitNo, "rewritten", "3:"+early)
	verify(exitNo, "rewritten", foreign)
	verify(exitNo, "rewritten", zero)
	verify(exitUnknown, "not a frame hash", "")

	t.record(dir, "one", 1, 0)
	middle := t.status("--from", dir)
	t.record(dir, "one", 5, 9)
	verify(exitUnknown, "may have expired", early)
	verify(exitUnknown, "has expired", "4:"+early)
	// The log goes on from this head, but holds nothing that it vouches for.
	verify(exitUnknown, "has expired", middle.Head.Hash)
	verify(exitUnknown, "may have expired", zero)
	verify(exitNo, "rewritten", fmt.Sprint(middle.Newest.Seq+4, ":", foreign))
	verify(exitYes, "verifies", t.status("--from", dir).Head.Hash)
}
