package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	planningBlock = regexp.MustCompile("(?s)```console\n\\$ berth ([^\n]*)\n(.*?)```")
	// planningTail is what the page leaves out of an answer: all from its first heading on assumptions, or its line on the release.
	planningTail = regexp.MustCompile(`(?s)\n*(Assumed\n|head [0-9a-f]{64}|Requests \d|The rules are those).*`)
)

// The page is the script of this test. With -update, the page takes what the commands print.
func TestThePlanningPage(test *testing.T) {
	t := storageTest{test}
	repository, err := filepath.Abs("../..")
	t.check(err)
	path := filepath.Join(repository, "docs/planning.md")
	page, err := os.ReadFile(path)
	t.check(err)
	t.Chdir(t.TempDir())
	t.check(os.CopyFS(".", os.DirFS(filepath.Join(repository, "examples/pool-upgrade"))))
	if len(planningBlock.FindAll(page, -1)) != bytes.Count(page, []byte("$ berth")) {
		t.Fatal("the page has commands that are not run")
	}
	printed := planningBlock.ReplaceAllStringFunc(string(page), func(block string) string {
		command := planningBlock.FindStringSubmatch(block)[1]
		var stdout, stderr bytes.Buffer
		status := (&app{stdout: &stdout, stderr: &stderr}).execute(t.Context(), strings.Fields("berth "+command))
		want := exitYes
		if strings.HasPrefix(stdout.String(), "No:") {
			want = exitNo
		}
		got := "```console\n$ berth " + command + "\n" + planningTail.ReplaceAllString(stdout.String(), "\n") + "```"
		if status != want || got != block && !*update {
			t.Errorf("exit status %d, and the page has\n%s\nbut the command gives\n%s\n%s", status, block, got, &stderr)
		}
		return got
	})
	if *update {
		t.check(os.WriteFile(path, []byte(printed), 0o600))
	}
	kept, err := os.ReadFile("upgrade/plan.json")
	t.check(err)
	if !bytes.Equal(kept, t.berth(exitYes, `"placements"`, "plan", "drain", "--from", "cluster.yaml", "-l", "pool=old", "--add", "new-nodes.yaml", "--data-dir", "again", "-o", "json")) {
		t.Error("the plan that was kept is not the one that is printed")
	}
}

func TestPlanRefusesBadInput(test *testing.T) {
	t := storageTest{test}
	const cluster = "../../examples/pool-upgrade/cluster.yaml"
	freeShape := t.file("{apiVersion: v1, kind: Node, metadata: {name: small, annotations: {berth/price: free}}, status: {allocatable: {pods: 9}}}")
	emptyShape := t.file("{apiVersion: v1, kind: Node, metadata: {name: empty}}")
	uncounted := t.file("{apiVersion: example.com/v1, kind: Training, metadata: {name: t}, spec: {workers: {template: {spec: {containers: [{name: c}]}}}}}")
	for command, want := range map[string]string{
		"add --shapes " + emptyShape:  `the shape "empty" has room for no pod`,
		"add -f " + uncounted:         "some pods are missing",
		"drain":                       "either the names of nodes or -l",
		"drain old-9":                 `there is no node "old-9"`,
		"drain -l pool=none":          "no node matches",
		"drain old-1 --batch 0":       "--batch is 0",
		"lose --by rack":              `no node has the label "rack"`,
		"lose --by zone --since 1h":   "cluster.yaml",
		"lose --by zone --every 0s":   "--every",
		"headroom -f " + freeShape:    "there is no pod to try",
		"add --shapes " + freeShape:   `berth/price is "free"`,
		"add --survive rack":          `no node has the label "rack"`,
		"remove --timeout -1s":        "--timeout",
		"remove -l pool=none -o json": "no node matches",
	} {
		t.berth(exitUnknown, want, strings.Fields("plan "+command+" --from "+cluster)...)
	}
}
