package incidents

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const page = "../../docs/three-pods.md"

var (
	update = flag.Bool("update", false, "write what the commands print into the page")
	block  = regexp.MustCompile("(?s)```console\n\\$ berth ([^\n]*)\n(.*?)```")
	// varying is what differs from run to run: times, lengths of time, UIDs, and the numbers of events.
	varying = regexp.MustCompile(`(?m)(\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(\.\d+)?Z|for [\d.]+m?s:|[0-9a-f]{8}-[0-9a-f-]{27}|([Ee]vent|[Dd]ecision) \d+|^ *\d+  `)
	// author is told by times in whole seconds, so among changes this quick it comes and goes.
	author = regexp.MustCompile(` by incidents\.test| \(by \S+\)`)
)

func steady(output string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(author.ReplaceAllString(output, ""), " _ ")), " ")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type reader func(args ...string) process.Result

func TestIncidents(t *testing.T) {
	c := stage{t: t, Cluster: cluster.New(t)}
	c.berth = c.StartBerth(cluster.BerthOptions{})
	c.berth.WaitReady()
	c.preemption()
	c.surprise()
	c.pending()
	c.outage()

	bundle := filepath.Join(c.TempDir(), "incident.berth")
	if r := c.berth.Log.Run("export", "--to", bundle); r.Code != 0 {
		t.Fatal(r.Stderr)
	}
	program := cluster.Build(t, "./cmd/berth")
	from := func(source ...string) reader {
		return func(args ...string) process.Result {
			r, err := process.Run(t.Context(), program, append(args, source...)...)
			check(t, err)
			return r
		}
	}
	t.Run("the page, on the running scheduler", func(t *testing.T) { checkPage(t, c.berth.Log.Run) })
	t.Run("the page, on a bundle", func(t *testing.T) { checkPage(t, from("--from", bundle)) })
	t.Run("other questions", func(t *testing.T) {
		run, annotation := c.berth.Log.Run, c.GetPod("checkout-5c8b-q7w2n").Annotations["berth/decision"]
		expect(t, run("explain", annotation), 0, "default/checkout-5c8b-q7w2n: Bound to spot")
		expect(t, run("explain", annotation[:len(annotation)-8]+"00000000"), 2, "another log")
		expect(t, run("explain", "api"), 0, "Drained from n3 at ")
		expect(t, run("explain", "cache"), 0, "a plain delete")
		expect(t, run("explain", "cron"), 0, "while nothing was recording")
		expect(t, run("explain", "report"), 0, "preempted default/worker-7d9f-x2k4p on n2, where it lacked 4 cpu")
		expect(t, run("explain", "wroker"), 2, "the nearest names: default/worker-7d9f-x2k4p")
		expect(t, run("log", "--type", "Choice"), 2, "Decision")
		expect(t, from()("__complete", "explain", "--from", bundle, "wor"), 0, "worker-7d9f-x2k4p\n")
		expect(t, from("--from", "cluster", "--kubeconfig", c.Kubeconfig)("explain", "etl"), 0, "With 500m less cpu it goes to ondemand.")
	})
	t.Run("following", func(t *testing.T) {
		output := filepath.Join(c.TempDir(), "follow")
		follower, err := process.Start(process.Spec{Path: program, Args: []string{"log", "-f", "--pod", "late", "--from", c.berth.DataDir}, LogFile: output})
		check(t, err)
		defer follower.Kill()
		c.Create(cluster.Pod("late", "100m", "64Mi"))
		c.Eventually(func() error {
			if text, _ := os.ReadFile(output); !strings.Contains(string(text), "bind default/late to") {
				return errors.Newf("the follower printed:\n%s", text)
			}
			return nil
		})
	})
	t.Run("JSON lines", func(t *testing.T) {
		checkLines(t, c.berth.Log.Run("log", "--kind", "no", "--node", "n3", "-o", "json"))
	})
}

func checkPage(t *testing.T, run reader) {
	t.Helper()
	text, err := os.ReadFile(page)
	check(t, err)
	commands := 0
	updated := block.ReplaceAllStringFunc(string(text), func(whole string) string {
		parts := block.FindStringSubmatch(whole)
		r := run(strings.Fields(parts[1])...)
		if commands++; r.Code != 0 || !*update && steady(r.Stdout) != steady(parts[2]) {
			t.Errorf("berth %s: exit %d\n%s%s\nThe page has:\n%s", parts[1], r.Code, r.Stdout, r.Stderr, parts[2])
		}
		return "```console\n$ berth " + parts[1] + "\n" + r.Stdout + "```"
	})
	if commands == 0 || commands != strings.Count(string(text), "$ berth") {
		t.Errorf("only %d of the page's commands were run", commands)
	}
	if *update {
		check(t, os.WriteFile(page, []byte(updated), 0o600))
	}
}

func expect(t *testing.T, r process.Result, code int, words string) {
	t.Helper()
	if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, words) {
		t.Errorf("want exit %d and %q, got exit %d:\n%s%s", code, words, r.Code, r.Stdout, r.Stderr)
	}
}

func checkLines(t *testing.T, r process.Result) {
	t.Helper()
	var got []string
	for line := range strings.Lines(r.Stdout) {
		var e struct {
			Observed struct{ Op string }
			Object   struct{ Kind string }
		}
		check(t, json.Unmarshal([]byte(line), &e))
		got = append(got, e.Observed.Op+":"+e.Object.Kind)
	}
	if want := "added:Node changed:Node deleted:"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
