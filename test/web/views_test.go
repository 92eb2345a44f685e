package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	summaries "github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// outage is the page on outageBundle, behind a path prefix, and the commands on the same log.
type outage struct {
	*cluster.Cluster
	bundle, page string
	proxy        *proxy
}

func TestTheViewsAgreeWithTheCommands(t *testing.T) {
	o := &outage{Cluster: cluster.New(t)}
	o.bundle = o.WriteFile("outage.bundle", string(outageBundle(t)))
	ui, direct := startUI(t, o.Cluster, "--from", o.bundle)
	o.proxy = behindProxy(t, direct)
	o.page = o.proxy.url
	b := newBrowser(t)
	_, fragment, _ := strings.Cut(printedLink(t, ui), "#")
	b.open(o.page + "/#" + fragment)
	b.sees("h1", "Summary")

	for _, part := range []struct {
		name string
		test func(*browser)
	}{
		{"summary", o.summary}, {"evictions", o.evictions}, {"totals", o.totals}, {"nodes", o.nodes}, {"pending", o.pending},
		{"workloads", o.workloads}, {"chosen", o.chosen}, {"nomination", o.nomination}, {"pinned", o.pinned}, {"advice", o.advice},
		{"lose", o.lose}, {"configuration", o.configuration}, {"recovery", o.recovery}, {"unrecorded", o.unrecorded}, {"plans", o.plans},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(b.in(t)) })
	}
}

// told returns what a command prints about the log. Its exit status may be yes or no.
func (o *outage) told(t *testing.T, args ...string) string {
	t.Helper()
	result, err := process.Run(t.Context(), cluster.Build(t, "./cmd/berth"), append(args, "--from", o.bundle)...)
	check(t, err)
	if result.Code > 1 {
		t.Fatalf("berth %v: %s", args, result.Stderr)
	}
	return result.Stdout
}

func toldAs[T any](o *outage, t *testing.T, args ...string) (answer T) {
	t.Helper()
	check(t, json.Unmarshal([]byte(o.told(t, append(args, "-o", "json")...)), &answer))
	return answer
}

// matches returns the groups of each match, and fails unless there are so many.
func matches(t *testing.T, text, pattern string, least int) [][]string {
	t.Helper()
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1)
	if len(found) < least {
		t.Fatalf("want %d of %s in:\n%s", least, pattern, text)
	}
	return found
}

func (b *browser) lacks(selector, text string) {
	b.t.Helper()
	if found := b.value(element(selector, text) + `?.textContent ?? ""`); found != "" {
		b.t.Errorf("%s has %q", b.value("location"), found)
	}
}

// rowHas waits for the row of a table that holds a name to have a cell with exactly a text.
func (b *browser) rowHas(name, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...%s?.cells ?? []].some(cell => cell.textContent === %q)", element("tr", name), text))
}

func (o *outage) summary(b *browser) {
	type line struct{ Text string }
	told := toldAs[struct{ Timeline, StillWrong []line }](o, b.t, "summary", "--limit", fmt.Sprint(summaries.ScreenLines))
	b.visit(o.page + "/")
	for _, l := range told.Timeline {
		b.sees("#happened a.line", l.Text)
	}
	for _, l := range told.StillWrong {
		b.sees("#wrong a.line", l.Text)
	}
	for _, age := range matches(b.t, o.told(b.t, "summary"), `(?m)^\s*(for \S+) `, 2) {
		b.sees("#wrong .time", age[1])
	}
	b.inspect("whole")

	reached := map[string]bool{}
	for _, link := range strings.Fields(b.value(`[...document.querySelectorAll("a.line")].map(a => a.href).join(" ")`)) {
		b.visit(link)
		b.sees("main .card", "")
		reached[b.value(`location.pathname.replace("/tools/berth/", "")`)] = true
	}
	for _, view := range []string{"evictions", "log", "node", "pod", "workload"} {
		if !reached[view] {
			b.t.Errorf("no line leads to %s, only to %v", view, reached)
		}
	}

	b.visit(o.page + "/summary?at=" + whileHealthy)
	b.sees("main", "The log shows nothing still wrong", "10:00:00 to 10:09:00")
	b.lacks("a.line", "lost")
	b.visit(o.page + "/summary?from=" + outageBegins.Add(15*time.Minute).Format(time.RFC3339))
	b.follow("#happened a.line", "a1 and a2 lost")
	b.sees("h1", "Events")
	b.sees("td a", "a1", "a2")
	b.inspect("events")
}

func (o *outage) evictions(b *browser) {
	told := toldAs[struct{ Evictions []struct{ Pod, Node string } }](o, b.t, "evictions")
	b.visit(o.page + "/")
	b.follow("main a", "All evictions")
	b.sees("h2", fmt.Sprint(len(told.Evictions), " evictions"))
	for _, e := range told.Evictions {
		b.rowHas(e.Pod, e.Node)
	}
	b.inspect("list")
	b.follow("td a", told.Evictions[0].Pod)
	b.sees("h1", told.Evictions[0].Pod)
}

func (o *outage) totals(b *browser) {
	state := strings.Join(strings.Fields(o.told(b.t, "state")), " ")
	counts := matches(b.t, state, `(\d+) nodes, (\d+) pods placed, 1 finished, (\d+) pending`, 1)[0]
	usable := matches(b.t, state, `Requested on 4 usable nodes: (.*) On 2 unusable`, 1)[0][1]
	for _, view := range []string{"/summary", "/cluster"} {
		b.visit(o.page + view)
		b.sees("#totals .figure", "Nodes"+counts[1]+"2 not ready", "Pods placed"+counts[2]+"and 1 finished", "Pending"+counts[3]+"See")
		for _, use := range matches(b.t, usable, `(cpu|memory) (\S+)/(\S+) \((\d+%)\), (\S+) free`, 2) {
			b.sees("#totals .figure", fmt.Sprintf("%s, on usable nodes%s%s of %s, %s free", use[1], use[4], use[2], use[3], use[5]))
		}
	}
	ofZone := matches(b.t, o.told(b.t, "state", "nodes", "-l", zone+"=eu-1b"), `Requested: cpu \S+ \((\d+%)\)`, 1)[0][1]
	b.sees(".panel h3", "eu-1a2 nodes · 2 unusable", "eu-1b2 nodes · cpu "+ofZone)
	b.inspect("cluster")
	b.follow("nav a", "Pending")
	b.sees(".title", counts[3]+" pods")
}

func (o *outage) nodes(b *browser) {
	const use = `(\S+)/(\S+) \((\d+%)\) +(\S+)`
	for _, row := range matches(b.t, o.told(b.t, "state", "nodes"), `(?m)^ *(\w+) +(\d+)/\d+ +`+use+` +`+use, 6) {
		b.visit(o.page + "/node?name=" + row[1])
		b.sees(".figure", fmt.Sprintf("cpu%s%s of %s, %s free", row[5], row[3], row[4], row[6]), fmt.Sprintf("memory%s%s of %s, %s free", row[9], row[7], row[8], row[10]))
		b.sees("h2", "Pods "+row[2]+" placed")
	}
	told := toldAs[struct {
		Answer []string
		Moves  []struct{ Pod, Text string }
	}](o, b.t, "explain", "node/a1")
	b.visit(o.page + "/node?name=a1")
	b.sees("#answer", told.Answer...)
	for _, move := range told.Moves {
		b.sees(".steps li", move.Pod+" "+move.Text)
	}
	b.sees(".steps .tag", "evicted")
	b.inspect("lost")
}

func (o *outage) pending(b *browser) {
	b.visit(o.page + "/pending")
	b.sees(".waiting h2", "shop/web Deployment", "lab pods without a controller")
	for _, row := range matches(b.t, o.told(b.t, "state", "pending"), `(?m)^ *(lab/\S+) +(\S+) `, 6) {
		b.rowHas(row[1], row[2])
	}
	b.sees(".reason .aside", "For pinned: 0/6 nodes")
	b.inspect("groups")
	b.follow(".filters a", "Insufficient cpu")
	b.sees("h1", "By reason")
	b.sees(".reason h3", "6 pods Insufficient cpu")
	b.visit(o.page + "/pending?reason=waits for another scheduler, other")
	b.until(`[...document.querySelectorAll("td a")].map(a => a.textContent).join() === "lab/foreign"`)
	b.visit(o.page + "/pending")
	b.follow(".waiting h2 a", "shop/web")
	b.sees("h1", "shop/web")
}

func (o *outage) workloads(b *browser) {
	type counts struct {
		Answer                       []string
		Placed, OnDeadNodes, Pending int
		PendingReasons               []struct {
			Reason string
			Count  int
		}
	}
	for _, w := range []struct{ kind, name string }{{"ds", "agent"}, {"sts", "db"}, {"job", "report"}, {"deploy", "web"}} {
		told := toldAs[struct{ Workload counts }](o, b.t, "explain", w.kind+"/"+w.name).Workload
		b.visit(o.page + "/workloads")
		b.rowHas("shop/"+w.name, fmt.Sprint(told.Placed))
		b.follow("td a", "shop/"+w.name)
		b.sees("#answer", told.Answer...)
		b.sees("#outcomes a", fmt.Sprint(told.Placed-told.OnDeadNodes, " placed"))
		b.sees("#zones .key", fmt.Sprint("on nodes that are down ", told.OnDeadNodes), fmt.Sprint("pending ", told.Pending))
		for _, reason := range told.PendingReasons {
			b.until(fmt.Sprintf(`%s?.textContent.startsWith("%d pod")`, element("#reasons li", reason.Reason), reason.Count))
		}
	}
	b.sees("#zones .key", "eu-1a 0")
	b.sees("#advice li", "")
	b.inspect("web")
	b.follow("#outcomes a", "pending")
	b.until(`[...document.querySelectorAll("td .tag")].every(tag => tag.textContent === "pending")`)

	// The picture leads back to when the zone had pods.
	picture := b.box("#spread svg")
	b.value(fmt.Sprintf(`document.querySelector("#spread svg").dispatchEvent(new MouseEvent("click", {clientX: %g}))`, picture.X+picture.Width*0.55))
	inZone := len(toldAs[struct{ Pods []struct{} }](o, b.t, "state", "pods", "-l", "app=web", "--node", "a*", "--at", whileHealthy).Pods)
	b.sees("#zones .key", fmt.Sprint("eu-1a ", max(inZone, 1)), "pending 0")

	b.follow("nav a", "Workloads")
	b.sees("td a", "shop/db")
	b.inspect("list")
	b.visit(o.page + "/workloads")
	b.sees("tbody tr:first-child", "shop/refused", "wants pods, and has none")
	b.lacks("td", "shop/idle")
	b.follow("td a", "shop/refused")
	b.sees("#answer", "2 never created")
	b.visit(o.page + "/pods?q=db-0")
	b.rowHas("shop/db-0", "terminating")
	b.visit(o.page + "/pod?name=shop/db-0")
	b.follow(".title a", "shop/db")
	b.sees(".title .tag", "StatefulSet")
	b.visit(o.page + "/workload?kind=deploy&name=shop/wbe")
	b.sees(".failure", "no Deployment shop/wbe")
}

func (o *outage) chosen(b *browser) {
	for _, pod := range []string{"old", "gated", "foreign"} {
		b.visit(o.page + "/pod?name=lab/" + pod)
		b.sees("#scores .tag", "would choose")
		b.sees("main", matches(b.t, o.told(b.t, "explain", "lab/"+pod), `This is a recomputation.*`, 1)[0][0])
		b.lacks(".tag", "chosen")
	}
	b.inspect("foreign")
	b.visit(o.page + "/pod?name=shop/db-0&at=" + whileHealthy)
	b.sees("#scores .tag", "chosen")
}

func (o *outage) nomination(b *browser) {
	held := "at=" + outageBegins.Add(27*time.Minute+time.Second).Format(time.RFC3339)
	b.visit(o.page + "/pod?name=lab/middling&" + held)
	b.sees(".relatives", "Nominated togpu")
	b.sees(".misses .tag", "nominated")

	// First the nomination is only taken away, and then the pod is tried again.
	for _, at := range []string{outageBegins.Add(28*time.Minute + time.Second).Format(time.RFC3339), ""} {
		b.visit(o.page + "/pod?name=lab/middling&at=" + at)
		b.sees(".relatives", "Displaced by")
		b.lacks(".relatives", "gpu")
		b.lacks(".misses .tag", "nominated")
		b.visit(o.page + "/pending?at=" + at)
		b.rowHas("lab/urgent", "lab/urgent → gpu")
		b.rowHas("lab/middling", "lab/middling")
		b.visit(o.page + "/node?name=gpu&at=" + at)
		b.rowHas("lab/urgent", "Nominated")
		b.lacks("tr:has(.tag)", "lab/middling")
		b.visit(o.page + "/pods?q=middling&at=" + at)
		b.sees("td", "lab/middling")
		b.lacks("td", "gpu")
	}
	b.visit(o.page + "/pod?name=lab/middling")
	b.follow("#life li:has(.tag.bad) a", "Examine")
	b.sees("main", "Back to the whole story")
	b.lacks(".misses .tag", "nominated")
}

func (o *outage) pinned(b *browser) {
	const others = "5 node(s) didn't satisfy plugin(s) [NodeAffinity]"
	matches(b.t, toldAs[struct{ Message string }](o, b.t, "explain", "lab/pinned").Message, regexp.QuoteMeta(others), 1)
	b.visit(o.page + "/pod?name=lab/pinned")
	b.sees("#funnel li:nth-child(2)", "NodeAffinityThe pod is pinned", others)
	b.sees("#funnel li:nth-child(3)", "NodeResourcesFit1 Insufficient cpu")
	b.lacks("#funnel li", "TaintToleration")
	b.inspect("funnel")
}

func (o *outage) advice(b *browser) {
	told := toldAs[struct {
		Answer []string
		Advice []struct{ Text string }
	}](o, b.t, "explain", "lab/pinned")
	b.visit(o.page + "/pod?name=lab/pinned")
	b.sees("#answer", told.Answer...)
	b.until(fmt.Sprintf(`document.querySelectorAll("#advice li").length === %d`, max(1, len(told.Advice))))

	// This pod wants one byte more than the 7Gi that its node has free.
	b.visit(o.page + "/pending")
	b.sees("tr", "lab/nearlycpu 0.01, memory 7.1Gi")
	b.visit(o.page + "/node?name=gpu")
	b.sees(".figure", "7Gi free")
}

func (o *outage) lose(b *browser) {
	const lost = zone + "=eu-1b"
	b.visit(o.page + "/whatif?at=" + whileHealthy)
	b.sees("main", "Nothing is asked yet")
	b.focus("#lose", "")
	b.press(lost + "\r")
	o.seesReplay(b, "--lose", lost, "--until", whileHealthy)
	b.sees("#beside h3", "What if: eu-1b 2 nodes · 2 unusable", "Recorded: eu-1b 2 nodes · cpu")
	b.inspect("zone")
	b.open(b.value("location"))
	b.sees("#beside .tile.out", "b1", "b2")

	// The zoom leaves the moment out.
	b.visit(o.page + "/whatif?lose=c1&start=moment&at=" + whileHealthy + "&from=" + whileStopped)
	b.sees("#beside .tile.out", "c1")
	onNode := len(toldAs[struct{ Pods []struct{} }](o, b.t, "state", "pods", "--node", "c1", "--at", whileHealthy).Pods)
	b.sees("#beside .heading", "Recorded 6 usable nodes", fmt.Sprintf("(%d on nodes that are down)", onNode))
	b.sees("#fates td", "c1")
	b.visit(o.page + "/whatif?lose=c9")
	b.sees("#result .failure", `there is no node "c9"`)

	// The button is pressed the moment that it appears, which is before any answer can.
	b.value(`(window.canceller = new MutationObserver(() => document.getElementById("cancel")?.click())).observe(document.body, {childList: true, subtree: true})`)
	defer b.value("window.canceller.disconnect()")
	b.follow("button", "Replay")
	b.sees("#result", "Cancelled")
}

func (o *outage) recovery(b *browser) {
	b.visit(o.page + "/whatif?lose=c1&at=" + whileHealthy)
	b.sees("#beside", "")
	o.proxy.down.Store(true)
	defer o.proxy.down.Store(false)
	b.follow("button", "Replay")
	b.sees("#result .failure", "berth ui does not answer")
	b.sees(".banner", "berth ui does not answer")
	o.proxy.down.Store(false)
	b.sees("#beside", "")
}

// seesReplay compares a what-if with the sentence, the totals and the pods of berth replay.
func (o *outage) seesReplay(b *browser, args ...string) {
	b.t.Helper()
	args = append([]string{"replay", "--closed-loop"}, args...)
	text := o.told(b.t, args...)
	b.sees("#answer .lead", matches(b.t, strings.Join(strings.Fields(text), " "), `^.*? in use \(\d+\)\.`, 1)[0][0])
	for _, row := range matches(b.t, text, `(?m)^ *(Pods bound|Left pending|Nodes in use, at the end|Wait, longest)  (.*)$`, 4) {
		b.sees("#comparison tr", row[1]+strings.ReplaceAll(row[2], " ", ""))
	}
	told := toldAs[struct{ Pods []struct{ Name string } }](o, b.t, args...)
	b.until(fmt.Sprintf(`document.querySelectorAll("#fates tbody tr").length === %d`, max(1, len(told.Pods))))
}

func (o *outage) configuration(b *browser) {
	var calls atomic.Int32
	extender := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer extender.Close()
	// Were the certificate read, its absence would fail the replay.
	pasted := fmt.Sprintf(`apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders: [{urlPrefix: %q, filterVerb: filter, tlsConfig: {caFile: %q}}]
profiles:
- schedulerName: berth
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]
`, extender.URL, o.TempDir()+"/absent.pem")
	file := o.WriteFile("packing.yaml", pasted)
	paste := func(text string) {
		b.sees("#config", "")
		b.value(fmt.Sprintf(`document.getElementById("config").value = %q`, text))
		b.follow("button", "Replay")
	}
	b.visit(o.page + "/whatif?at=" + whileHealthy)
	b.focus("#config", "")
	b.press("k8s.io/v1") // Elsewhere a slash goes to the search.
	b.until(`document.getElementById("config").value === "k8s.io/v1"`)
	paste(pasted)
	o.seesReplay(b, "--config", file, "--until", whileHealthy)
	b.open(b.value("location"))
	b.until(`document.getElementById("config")?.value.includes("MostAllocated")`)
	b.sees("#beside", "")
	b.inspect("packing")
	if calls.Load() > 0 {
		b.t.Error("the pasted configuration's extender was called")
	}

	paste(file)
	b.sees("#result .failure", "is not a KubeSchedulerConfiguration")
	paste(strings.Replace(pasted, "MostAllocated", "Most", 1))
	b.sees("#result .failure", "the configuration:6")
	b.inspect("mistake")
}

func (o *outage) unrecorded(b *browser) {
	b.visit(o.page + "/cluster?at=" + whileStopped)
	b.sees(".notes p", "")
	note := b.value(`document.querySelector(".notes p").textContent`)
	for _, view := range []string{"summary?", "evictions?", "log?", "workloads?", "workload?kind=Job&name=shop/report&", "pending?", "node?name=b1&", "pod?name=shop/db-1&", "whatif?lose=b1&"} {
		// Each is loaded afresh, to show as well that a link to it works behind the proxy.
		b.open(o.page + "/" + view + "at=" + whileStopped)
		b.sees(".notes p", note)
		b.lacks(".notes p + p", "nothing was recording")
	}
}
