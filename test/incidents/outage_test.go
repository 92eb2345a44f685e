package incidents

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	outagePage = "../../docs/incidents.md"
	// The commands before this heading are run during the outage, and those after it once the zone is back.
	recoveryHeading = "## When the zone is back\n"
	pageGeneral     = 3
	screenRows      = 40
)

var (
	generalNodes = flag.Int("general-nodes", pageGeneral, "nodes of the general pool in each zone; with any other number the page is not compared")

	consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (berth [^\n]*)\n(.*?)```")
	sinceClock   = regexp.MustCompile(`--since \d\d:\d\d:\d\dZ`)
	// byChance is what differs from run to run: times, lengths of time, the numbers of events, generated names, and ties between like nodes.
	byChance = regexp.MustCompile(`(\d{4}-\d\d-\d\dT)?\d\d:\d\d:\d\d(\.\d+)?Z|\b([\d.]+m)?[\d.]+m?s\b|\d+ events|^ *\d+  |` +
		`(event|decision|--since|--until|--at) \d+|(-[a-z0-9]{8,10}|logs)-[a-z0-9]{5}\b|general-[abc]\d|compute-[ac]|` +
		`ledger-\d|zone-[ac]|waits: median.*`)
	laterAttempt   = regexp.MustCompile(` \(attempt \d+\)`)
	printedCommand = regexp.MustCompile(`  (berth .*)$`)
)

func TestZoneOutage(t *testing.T) {
	s := openShop(t, *generalNodes)
	since := s.nextSecond()
	s.rollOutAPI()
	s.loseZone()
	s.awaitSummary(since, "pods of shop/reports pending", "(1 healthy, needs 3)", fmt.Sprintf("%d pods of shop/web pending", s.general),
		fmt.Sprintf("%d nodes down in zone-b (the whole zone)", s.general+1), "1 pod of shop/reports preempted for shop/checkout, breaking the budget shop/reports")
	s.awaitReplacements("api", "checkout")

	text, err := os.ReadFile(outagePage)
	check(t, err)
	during, after, _ := strings.Cut(string(text), recoveryHeading)
	during = s.runPage(during, since)
	s.checkEvictions()
	s.runPrintedCommands("summary", "--since", since)
	s.runPrintedCommands("explain", "no/compute-a")
	expect(t, s.berth.Log.Run("explain", "no/compute-a"), 0, "It is full: 0 of 4 cpu free, and the most goes to shop/checkout")
	outageEnd := s.nextSecond()

	s.restoreZone(outageEnd)
	s.awaitSummary(outageEnd, "nothing still wrong")
	after = s.runPage(after, outageEnd)
	if *update {
		check(t, os.WriteFile(outagePage, []byte(during+recoveryHeading+after), 0o600))
	}
	expect(t, s.berth.Log.Run("summary", "--until", outageEnd), 0, "nodes down in zone-b (the whole zone)")

	s.retireNode()
	expect(t, s.berth.Log.Run("explain", "nodes/compute-b", "--at", outageEnd), 0, "node/compute-b: Down (Ready=Unknown) since ")
	expect(t, s.berth.Log.Run("explain", "node/compute"), 2, "compute-a, compute-b and compute-c")
	s.runPrintedCommands("summary")
}

// nextSecond waits for a whole second, so that a time of day parts the events before it from those after.
func (s *shop) nextSecond() string {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	s.Eventually(func() error {
		if time.Now().Before(next) {
			return errors.Newf("it is not %s yet", next)
		}
		return nil
	})
	return next.UTC().Format(time.RFC3339)
}

// awaitSummary waits until the log has caught up with the cluster.
func (s *shop) awaitSummary(since string, phrases ...string) {
	s.t.Helper()
	s.Eventually(func() error {
		r := s.berth.Log.Run("summary", "--since", since)
		for _, phrase := range phrases {
			if !strings.Contains(r.Stdout, phrase) {
				return errors.Newf("the summary lacks %q:\n%s%s", phrase, r.Stdout, r.Stderr)
			}
		}
		return nil
	})
}

// shell runs a command as a reader would paste it, with from as the default source.
func (s *shop) shell(command, from string) process.Result {
	const script = `program=$1; export BERTH_FROM=$2; berth() { "$program" "$@"; }; `
	r, err := process.Run(s.t.Context(), "/bin/sh", "-c", script+command, "sh", cluster.Build(s.t, "./cmd/berth"), from)
	check(s.t, err)
	return r
}

// runPage runs the commands of a part of the page, from since wherever they have a --since. It returns the part with what they printed.
func (s *shop) runPage(part, since string) string {
	if blocks := len(consoleBlock.FindAllString(part, -1)); blocks == 0 || blocks != strings.Count(part, "$ berth") {
		s.t.Errorf("only %d of the page's commands are run", blocks)
	}
	return consoleBlock.ReplaceAllStringFunc(part, func(block string) string {
		parts := consoleBlock.FindStringSubmatch(block)
		r := s.shell(sinceClock.ReplaceAllString(parts[1], "--since "+since), s.berth.DataDir)
		s.t.Logf("$ %s\n%s", parts[1], r.Stdout)
		diff := cmp.Diff(steadyLines(parts[2]), steadyLines(r.Stdout))
		if r.Code != 0 || r.Stderr != "" || diff != "" && !*update && s.general == pageGeneral {
			s.t.Errorf("%s: exit %d, %s (-page +printed):\n%s", parts[1], r.Code, r.Stderr, diff)
		}
		_, clock, _ := strings.Cut(since, "T")
		return "```console\n$ " + sinceClock.ReplaceAllString(parts[1], "--since "+clock) + "\n" + r.Stdout + "```"
	})
}

// steadyLines sorts, because controllers that act at once are logged in any order.
func steadyLines(output string) (lines []string) {
	for line := range strings.Lines(output) {
		lines = append(lines, strings.Join(strings.Fields(byChance.ReplaceAllString(laterAttempt.ReplaceAllString(line, ""), " _ ")), " "))
	}
	slices.Sort(lines)
	return lines
}

// runPrintedCommands asks a bundle whose name needs quotes, and runs each command of the answer where there is no default log.
func (s *shop) runPrintedCommands(args ...string) {
	bundle := filepath.Join(s.TempDir(), "the zone's outage.bundle")
	expect(s.t, s.berth.Log.Run("export", "--to", bundle), 0, "")
	answer, err := process.Output(s.t.Context(), cluster.Build(s.t, "./cmd/berth"), append(args, "--from", bundle)...)
	check(s.t, err)
	s.t.Logf("$ berth %s\n%s", strings.Join(args, " "), answer)
	lines := strings.Split(strings.TrimSpace(answer), "\n")
	isSummary := args[0] == "summary"
	if isSummary && len(lines) > screenRows {
		s.t.Errorf("the summary has %d lines:\n%s", len(lines), answer)
	}
	commands := 0
	for _, line := range lines {
		found := printedCommand.FindStringSubmatch(line)
		if found == nil {
			if isSummary && strings.HasPrefix(line, " ") {
				s.t.Errorf("a line has no command: %s", line)
			}
			continue
		}
		commands++
		r := s.shell(found[1], filepath.Join(s.TempDir(), "no log"))
		if r.Code != 0 || r.Stdout == "" || strings.Contains(r.Stdout+r.Stderr, "no event matches") || strings.Contains(r.Stdout, "no matching") {
			s.t.Errorf("%s: exit %d\n%s%s", found[1], r.Code, r.Stdout, r.Stderr)
		}
	}
	if commands == 0 {
		s.t.Errorf("the answer has no command:\n%s", answer)
	}
}

type listedEviction struct {
	Pod, UID, Node, Cause, Preemptor string
	Replacement                      *struct{ Pod, Node string }
}

func (s *shop) evictions(args ...string) []listedEviction {
	var list struct{ Evictions []listedEviction }
	check(s.t, json.Unmarshal([]byte(s.berth.Log.Run(append([]string{"evictions", "-o", "json"}, args...)...).Stdout), &list))
	return list.Evictions
}

// awaitReplacements waits until the log has a node for the replacement of each evicted pod of some apps.
func (s *shop) awaitReplacements(apps ...string) {
	s.t.Helper()
	s.Eventually(func() error {
		for _, e := range s.evictions("-l=app in (" + strings.Join(apps, ",") + ")") {
			if e.Replacement == nil || e.Replacement.Node == "" {
				return errors.Newf("%s has no replacement on a node", e.Pod)
			}
		}
		return nil
	})
}

// checkEvictions compares the list with the API server, which still has every pod of the lost zone.
func (s *shop) checkEvictions() {
	var want, got []string
	nodeOf := map[string]string{}
	for _, pod := range s.Pods() {
		nodeOf["shop/"+pod.Name] = pod.Spec.NodeName
		if pod.DeletionTimestamp != nil {
			want = append(want, fmt.Sprint(pod.UID, " ", pod.Spec.NodeName))
		}
	}
	for _, e := range s.evictions("--cause=taint-manager") {
		got = append(got, e.UID+" "+e.Node)
		if (e.Replacement == nil) != strings.HasPrefix(e.Pod, "shop/ledger-") || e.Replacement != nil && nodeOf[e.Replacement.Pod] != e.Replacement.Node {
			s.t.Errorf("%s has the replacement %+v", e.Pod, e.Replacement)
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if !slices.Equal(got, want) {
		s.t.Errorf("the taint manager's victims are %q, want %q", got, want)
	}
	if web := s.evictions("-l=app=web", "--node=general-b*"); len(web) != s.general {
		s.t.Errorf("web lost %d pods, want %d", len(web), s.general)
	}
}

// retireNode drains a node with kubectl, and deletes it.
func (s *shop) retireNode() {
	pods := s.Pods()
	node := pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] == "api" })].Spec.NodeName
	since := s.nextSecond()
	s.Kubectl("cordon", node)
	s.Eventually(func() error {
		if r := s.berth.Log.Run("explain", "node/"+node); !strings.Contains(r.Stdout, "Cordoned since") {
			return errors.Newf("the log lacks the cordon:\n%s%s", r.Stdout, r.Stderr)
		}
		return nil
	})
	s.Kubectl("drain", node, "--ignore-daemonsets", "--grace-period=0")
	s.settle(s.healthy())
	s.Kubectl("delete", "node", node)
	s.awaitSummary(since, "node "+node+" cordoned and drained in zone-", "node "+node+" deleted", "Eviction API from node "+node, "; all replaced")
	expect(s.t, s.berth.Log.Run("evictions", "--since", since, "--name", "api-*"), 0, "drained through the Eviction API  shop/api (kept)  shop/api-")
	expect(s.t, s.berth.Log.Run("explain", "node/"+node), 0, "node/"+node+": Deleted at ")
}
