package web

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	token = "a-token-for-this-test"
	// oddName also has what would end a path or a query, and what would reverse the text after it.
	oddName      = "</script><marquee>&amp;?#/../\u202e" + markup
	oddNameShown = `</script><marquee>&amp;?#/../\u202e` + markup
)

// simulatedBundle has 5,000 nodes, and markup in the places where an API server would refuse it.
func simulatedBundle(t *testing.T) []byte {
	odd := cluster.Node(oddName, "64", "64Gi", zone+"="+markup, "<marquee>=x")
	odd.Spec.Taints = []corev1.Taint{{Key: "odd", Value: markup, Effect: corev1.TaintEffectNoSchedule}}
	tolerant, refused := cluster.Pod("pod", "32", "1Gi"), cluster.Pod("refused", "32", "1Gi")
	tolerant.Namespace, tolerant.Name, tolerant.Spec.Tolerations = "<marquee>", oddName, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	tolerant.OwnerReferences = []metav1.OwnerReference{{Kind: markup, Name: oddName, UID: "owner", Controller: new(true)}}
	refused.OwnerReferences = tolerant.OwnerReferences
	objects := []eventlog.Object{odd, tolerant, refused}
	for i := range 4999 {
		objects = append(objects, cluster.Node(fmt.Sprint("n", i), "4", "8Gi", fmt.Sprint(zone, "=z", i%5)))
	}
	for i, object := range objects {
		object.SetUID(types.UID(fmt.Sprint("uid-", i)))
	}
	log, file := &eventlog.Memory{}, &bytes.Buffer{}
	_, err := simulate.Run(t.Context(), objects, config.Default(scheduler.Registry{}.Catalog()), scheduler.Options{}, log)
	check(t, err)
	_, _, err = store.Export(t.Context(), log, file, 0, store.End)
	check(t, err)
	return file.Bytes()
}

func TestALargeBundleFullOfMarkupBehindAToken(t *testing.T) {
	c := cluster.New(t)
	_, url := startUI(t, c, "--from", c.WriteFile("odd.bundle", string(simulatedBundle(t))), "--token-file", c.WriteFile("token", token+"\n"))
	b := newBrowser(t)

	b.open(url + "/cluster?order=use")
	b.focus("#token", "")
	b.press("wrong\r")
	b.sees("main", "That token is wrong")
	b.inspect("token")
	b.focus("#token", "")
	b.press(token + "\r")
	b.sees(".figure", "Nodes5,000")
	b.sees(".panel h3", markup+"1 node", "z01,000 nodes")
	b.sees("#group option", "<marquee>")
	b.sees("#follow", "End of the log")
	b.focus("#heatmap", "")
	b.press(kb.PageDown + kb.End)
	b.sees("#selected", "n4995")
	b.press(kb.PageUp)
	b.sees(".tooltip", oddNameShown)
	b.inspect("cluster")

	b.press("\r")
	b.sees("h1", oddNameShown)
	b.sees(".chips", "odd="+markup, "<marquee>=x")
	b.inspect("node")
	b.follow("td a", oddNameShown)
	b.sees("h1", "<marquee>/"+oddNameShown)
	b.sees("#scores li", oddNameShown)
	b.sees("#funnel li", "4,999 Insufficient cpu")
	b.open(b.value("location"))
	b.sees("#answer", oddNameShown)
	b.inspect("pod")
	b.follow("nav a", "Pending")
	b.follow(".reason a", "refused")
	b.sees(".misses", "wants 32")
	b.inspect("refused")
	markupInTheOverviews(b, url)
	b.visit(url + "/pod?name=refused")
	run(b, chromedp.EmulateViewport(400, 800))
	b.until(`document.querySelector("#funnel strong").offsetHeight < 30 && document.documentElement.scrollWidth <= innerWidth`)
	b.inspect("narrow")

	// Should a later change turn text into markup, the browser itself must refuse.
	if got := b.value(`(() => { try { document.createElement("p").innerHTML = "refused on purpose" } catch (e) { return e.name } })()`); got != "TypeError" {
		t.Errorf("assigning markup gave %s", got)
	}
}

func markupInTheOverviews(b *browser, url string) {
	b.follow("nav a", "Summary")
	b.sees("a.line", oddNameShown)
	b.inspect("summary")
	b.follow("nav a", "Workloads")
	b.follow("td a", "<marquee>/"+oddNameShown)
	b.sees("#zones .key", markup+" 1")
	b.sees(".title .tag", markup)
	b.inspect("workload")
	b.visit(url + "/whatif?lose=n0&start=moment")
	b.sees("#beside h3", markup)
	b.until(fmt.Sprintf(`[...document.querySelectorAll(".tile")].some(tile => tile.title.includes(%q))`, oddNameShown))
	b.inspect("whatif")
}

func TestTheCommandRefuses(t *testing.T) {
	c := cluster.New(t)
	program := cluster.Build(t, "./cmd/berth")
	for want, args := range map[string][]string{
		"needs a token":             {"--listen", "0.0.0.0:0"},
		"at least 16":               {"--token-file", c.WriteFile("short", "abc\n")},
		"want a host and port":      {"--listen", "8080"},
		"manifests have no history": {"--from", c.WriteFile("pod.yaml", "kind: Pod\n")},
	} {
		result, err := process.Run(t.Context(), program, append([]string{"ui"}, args...)...)
		if check(t, err); result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("berth ui %v: exit status %d, %q", args, result.Code, result.Stderr)
		}
	}

	_, url := startUI(t, c, "--from", c.TempDir(), "--allow-host", "berth.example")
	for host, want := range map[string]int{"berth.example": http.StatusOK, "other.example": http.StatusMisdirectedRequest} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/", nil)
		check(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("as %s: %s", host, response.Status)
		}
	}
}
