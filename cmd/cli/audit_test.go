package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const exampleRules = "../../examples/audit/rules.yaml"

func (t storageTest) rulesFile(content string) string {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	t.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAuditOfTheExample(test *testing.T) {
	t := storageTest{T: test}
	dir := filepath.Join(t.TempDir(), "log")
	t.berth(exitYes, "3 bound", "simulate", "-f", "../../examples/audit/cluster.yaml", "--data-dir", dir)
	audit := func(status int, want, rules string, args ...string) []byte {
		t.Helper()
		return t.berth(status, want, append([]string{"audit", "--from", dir, "--rules", rules}, args...)...)
	}
	audit(exitNo, "cause: binding of Pod blog/thumbnails by Berth's decision", exampleRules)
	audit(exitNo, `"neighbour": {`, exampleRules, "-o", "json")

	holds := t.rulesFile("[{name: named, expression: pod.name != ''}]")
	audit(exitYes, "No seals were checked", holds)
	audit(exitUnknown, "The time before 2000-01-01T00:00:00Z is unknown", holds, "--since", "1999-12-31T00:00:00Z")
	audit(exitUnknown, "no such key: zone", t.rulesFile("[{name: zoned, expression: node.labels.zone == 'a'}]"))
	audit(exitUnknown, `rules.yaml:1: rule "r": it reads pod.env`, t.rulesFile("[{name: r, expression: pod.env == ''}]"))
	audit(exitUnknown, "--listen needs --follow", holds, "--listen", "127.0.0.1:0")

	markup := t.rulesFile(`[{name: "<script>\u202e", description: "<img src=x>", expression: "pod.name == '</pre><a href=x>'"}]`)
	page := audit(exitNo, "&lt;script&gt;", markup, "-o", "html")
	for _, active := range []string{"<script", "<img", "<a href=x", "\u202e", "ZgotmplZ", "http://", "https://"} {
		if bytes.Contains(page, []byte(active)) {
			t.Errorf("the report holds %q", active)
		}
	}

	bundle := filepath.Join(t.TempDir(), "log.bundle")
	t.berth(exitYes, "", "export", "--from", dir, "--to", bundle)
	t.berth(exitNo, `{"type":"began","rule":"card-nodes"`, "audit", "--from", bundle, "--rules", exampleRules, "-f", "-o", "json")
}

// runLine runs a line of the manual. It knows &&, rm -r, > FILE, and a comment that gives the exit status.
func (t storageTest) runLine(line string) {
	commands, comment, _ := strings.Cut(line, "#")
	status := exitYes
	if strings.Contains(comment, "exit status 1") {
		status = exitNo
	}
	for command := range strings.SplitSeq(commands, "&&") {
		command, file, redirects := strings.Cut(command, ">")
		words := strings.Fields(command)
		if words[0] == "rm" {
			t.check(os.RemoveAll(words[2]))
			continue
		}
		output := t.berth(status, "", words[1:]...)
		if redirects {
			t.check(os.WriteFile(strings.TrimSpace(file), output, 0o600))
		}
	}
}

func TestTheManualLeadsFromNothingToAReport(test *testing.T) {
	t := storageTest{T: test}
	page, err := os.ReadFile("../../docs/audit.md")
	t.check(err)
	examples, err := filepath.Abs("../../examples")
	t.check(err)
	t.Chdir(t.TempDir())
	t.check(os.Symlink(examples, "examples"))

	_, section, _ := strings.Cut(string(page), "## From nothing to a report")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(block[1]) {
			t.runLine(line)
		}
	}
	report, err := os.ReadFile("report.html")
	t.check(err)
	for _, want := range []string{"The seals verify: the last is seal 1,", "binding of Pod blog/thumbnails", "The record shows no gap"} {
		if !bytes.Contains(report, []byte(want)) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestAuditPassesOnlyOnSoundSeals(test *testing.T) {
	t := storageTest{T: test}
	dir := t.TempDir()
	t.berth(exitYes, "", "simulate", "-f", "../../examples/audit/cluster.yaml", "--data-dir", dir)
	archive, key, seal := t.sealing(dir)
	t.berth(exitYes, "", seal...)
	_, otherKey, _ := t.sealing(dir)
	holds := t.rulesFile("[{name: named, expression: pod.name != ''}]")

	t.berth(exitYes, "The seals verify: the last is seal 1,", "audit", "--rules", holds, "--from", archive, "--key", key+".pub", "--since", "15")
	t.berth(exitYes, "0 events are unsealed", "audit", "--rules", holds, "--from", archive, "--from", dir, "--key", key+".pub")
	t.berth(exitUnknown, "The seals do not verify", "audit", "--rules", holds, "--from", archive, "--key", otherKey+".pub", "-o", "html")
	t.berth(exitUnknown, "has no seals", "audit", "--rules", holds, "--from", dir, "--key", key+".pub")
}
