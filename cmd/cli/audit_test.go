package cli

import (
	"bytes"
	"os"
	"path/filepath"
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
