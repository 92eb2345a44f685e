package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const longNode = "ip-10-120-33-207.eu-central-1.compute.internal"

// crowdedLog has a preemption, one name in three namespaces and another in two, and 520 pods that fit nowhere.
func crowdedLog(t *testing.T, c *cluster.Cluster) (dataDir string) {
	var manifests strings.Builder
	node := func(name, cpu, spec string) {
		fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {%s}, status: {allocatable: {cpu: %q, memory: 8Gi, pods: '110'}}}\n", name, spec, cpu)
	}
	pod := func(namespace, name, cpu, spec string) {
		fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s}, spec: {containers: [{name: c, resources: {requests: {cpu: %q}}}], %s}}\n",
			namespace, name, cpu, spec)
	}
	node(longNode, "4", "")
	node("small", "1", "")
	node("10-0-3-spot", "1", "")
	node("tainted", "4", "taints: [{key: gpu, effect: NoSchedule}]")
	pod("jobs", "nightly-reconciliation-7d9f8c6b5d-x2k4q", "4", "nodeName: "+longNode)
	pod("shop", "urgent", "3", "priority: 1000")
	for _, namespace := range []string{"default", "shop", "jobs"} {
		pod(namespace, "cache", "10m", "")
	}
	pod("shop", "api", "10m", "")
	pod("jobs", "api", "10m", "")
	for i := range 520 {
		pod("default", fmt.Sprintf("big-%03d", i), "64", "")
	}
	dataDir = c.TempDir()
	_, err := process.Output(t.Context(), cluster.Build(t, "./cmd/berth"), "simulate", "-f", c.WriteFile("crowded.yaml", manifests.String()), "--data-dir", dataDir)
	check(t, err)
	return dataDir
}

// proxy serves a page under a path prefix, which it strips.
type proxy struct {
	url  string      // with no trailing slash
	down atomic.Bool // while set, it answers as if the page were gone
}

func behindProxy(t *testing.T, page string) *proxy {
	target, err := url.Parse(page)
	check(t, err)
	p := &proxy{}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) {
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	}
	server := httptest.NewServer(http.StripPrefix("/tools/berth", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			forward.ErrorHandler(w, r, nil)
			return
		}
		forward.ServeHTTP(w, r)
	})))
	t.Cleanup(server.Close)
	p.url = server.URL + "/tools/berth"
	return p
}

func TestNoDeadEndsBehindAProxy(t *testing.T) {
	c := cluster.New(t)
	ui, direct := startUI(t, c, "--from", crowdedLog(t, c))
	page := behindProxy(t, direct).url
	b := newBrowser(t)
	part := func(name string, test func(b *browser)) { t.Run(name, func(t *testing.T) { test(b.in(t)) }) }

	part("prefix", func(b *browser) {
		_, fragment, _ := strings.Cut(printedLink(b.t, ui), "#")
		for _, path := range []string{"?at=9#" + fragment, "/?at=9", "/pending/?at=9"} {
			b.open("about:blank")
			b.open(page + path)
			b.sees("#moment", "event 9")
			b.follow("nav a", "Cluster")
			b.sees("#heatmap", "")
			b.until(`location.pathname === "/tools/berth/cluster"`)
		}
	})
	part("search", func(b *browser) {
		for _, q := range []string{"NIGHTLY", "preempted", "urgent"} {
			b.visit(page + "/pods?q=" + q)
			b.until(element("tr", "jobs/nightly") + `?.textContent.includes("preempted by shop/urgent")`)
		}
		b.inspect("victim")
		b.visit(page + "/pods?q=TAINT")
		b.follow(".choices a", "tainted")
		b.sees("h1", "tainted")
		b.visit(page + "/cluster")
		b.focus("#find", "")
		b.press("IP-10\r")
		b.sees("h1", longNode)
		b.visit(page + "/pod?name=big-000&node=SMALL")
		b.sees("#because", "Not small")
	})
	part("funnel", func(b *browser) {
		b.visit(page + "/pod?name=big-000")
		b.follow("#funnel a", "NodeResourcesFit")
		b.sees("#funnel .opened td", longNode, "small")
		b.inspect("opened")
		b.follow("#funnel a", "TaintToleration")
		b.until(`document.querySelectorAll("#funnel .opened tbody tr").length === 1`)
		b.follow("#funnel .opened a", "tainted")
		b.sees("h1", "tainted")
	})
	part("pending", func(b *browser) {
		b.visit(page + "/pending")
		b.follow("main a", "Show more")
		b.sees(".pager", "1 to 500 of 520")
		b.follow(".pager a", "Next")
		b.sees(".pager", "501 to 520 of 520")
		b.inspect("last")
		b.follow("td a", "big-519")
		b.sees("h1", "default/big-519")
	})
	part("ambiguous", func(b *browser) {
		b.visit(page + "/pod?name=api")
		b.sees(".choices a", "jobs/api")
		b.inspect("choices")
		b.follow(".choices a", "shop/api")
		b.sees("h1", "shop/api")
		b.visit(page + "/pod?name=cache")
		b.sees("h1", "default/cache")
		b.follow(".choices a", "jobs/cache")
		b.sees("h1", "jobs/cache")
	})
	part("tiles", func(b *browser) {
		b.visit(page + "/whatif?lose=small&start=moment")
		b.until(element("#beside .tile > span", "ip-10") + `?.textContent === "ip-10-120-33-207"`)
		// A name that begins with a number must not be turned around.
		b.until(fmt.Sprintf(`(range => {
			const text = document.createTreeWalker(%s, NodeFilter.SHOW_TEXT).nextNode();
			const left = i => (range.setStart(text, i), range.setEnd(text, i + 1), range.getBoundingClientRect().left);
			return left(0) < left(text.length - 1);
		})(new Range())`, element("#beside .tile > span", "10-0-3-spot")))
	})
	part("phone", func(b *browser) {
		b.resize(true)
		for _, view := range []string{"cluster", "node?name=" + longNode, "pods?q=nightly", "pod?name=shop/cache", "pending", "summary", "evictions", "workloads", "whatif?lose=small"} {
			b.visit(page + "/" + view)
			b.sees("main .card", "")
			b.until(`!document.querySelector(".spinner")`)
			b.sees(".track svg", "")
			// A name that is taller than three lines has been squeezed into a column of letters.
			b.until(`[...document.querySelectorAll("main a:not(.line)")].every(a => a.offsetHeight < 70)`)
			name, _, _ := strings.Cut(view, "?")
			b.inspect(name)
		}
	})
	part("stopped", func(b *browser) {
		check(b.t, ui.Stop())
		b.sees(".banner", "berth ui does not answer")
	})
}
