package web

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const (
	markup = `<img src=x onerror=window.planted=1>`
	zone   = corev1.LabelTopologyZone
)

func TestMain(m *testing.M) { cluster.Main(m) }

// incident is a real cluster and its scheduler, with a page open on the log.
type incident struct {
	*cluster.Cluster
	berth *cluster.Berth
	ui    *cluster.Server
	url   string
}

func startUI(t *testing.T, c *cluster.Cluster, args ...string) (*cluster.Server, string) {
	address := c.FreeAddr()
	url := "http://" + address
	return c.StartServer(url+"/healthz", cluster.Build(t, "./cmd/berth"), append([]string{"ui", "--listen", address}, args...)...), url
}

func TestThePageOnARealCluster(t *testing.T) {
	i := &incident{Cluster: cluster.New(t)}
	dataDir := filepath.Join(i.TempDir(), "data")
	i.ui, i.url = startUI(t, i.Cluster, "--from", dataDir)
	b := newBrowser(t)

	b.open(printedLink(t, i.ui))
	b.sees("main", "Waiting for the log", "there is no log at "+dataDir)
	b.inspect("waiting")
	i.berth = i.StartBerth(cluster.BerthOptions{DataDir: dataDir})
	b.sees("main", "The log shows nothing still wrong")
	b.follow("nav a", "Cluster")
	b.sees("main", "No nodes at this moment")
	b.follow("nav a", "Pending")
	b.sees("main", "No pod is waiting")
	i.happen(t)
	b.sees(".reason", "default/giant")

	for _, part := range []struct {
		name string
		test func(*browser)
	}{
		{"pending", i.pending}, {"cluster", i.heatMap}, {"pod", i.pod}, {"preemption", i.preemption},
		{"timeline", i.timeline}, {"moments", i.moments}, {"themes", i.themes}, {"errors", i.errors},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(b.in(t)) })
	}
}

// happen makes a placement, a preemption, pods that wait, a takeover and a change of configuration.
// Kubernetes lets markup into an owner's name, a claim's name and a field manager.
func (i *incident) happen(t *testing.T) {
	tainted := cluster.Node("b2", "4", "8Gi", zone+"=b", "pool=gpu")
	tainted.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	web, batch, report := cluster.Pod("web", "1", "1Gi"), cluster.Pod("batch", "6", "1Gi"), cluster.Pod("report", "6", "1Gi")
	web.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Thing", Name: markup, UID: "1", Controller: new(true)}}
	report.Spec.PriorityClassName = "high"
	stuck := cluster.Pod("stuck", "1", "1Gi")
	stuck.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: markup},
	}}}

	_, err := i.Client.CoreV1().Nodes().Create(t.Context(), cluster.Node("a1", "8", "16Gi", zone+"=a"), metav1.CreateOptions{FieldManager: markup})
	check(t, err)
	i.Create(cluster.Node("a2", "2", "4Gi", zone+"=a"), cluster.Node("b1", "4", "8Gi", zone+"=b"), tainted, cluster.PriorityClass("high", 1000), batch)
	i.WaitBound("batch")
	i.Create(web)
	i.WaitBound("web")
	i.Create(report)
	i.WaitPod("batch", "terminating", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	i.Delete(batch)
	i.WaitBound("report")
	i.Create(stuck, cluster.Pod("giant", "64", "1Gi"), cluster.Pod("titan", "65", "1Gi"))
	i.WaitPending("titan", "Insufficient cpu")
	_, err = i.Client.CoreV1().Nodes().Patch(t.Context(), "a1", types.MergePatchType,
		[]byte(`{"metadata":{"labels":{"rack":"7"}}}`), metav1.PatchOptions{FieldManager: markup})
	check(t, err)
	// A change that is found only by the next start has no author.
	i.Eventually(func() error {
		if !strings.Contains(i.berth.Log.Run("log", "--node", "a1").Stdout, "rack=7") {
			return errors.New("the new label is not in the log")
		}
		return nil
	})

	i.berth.Kill()
	i.berth.Start()
	i.berth.WaitReady()
	check(t, i.berth.Stop())
	i.berth = i.StartBerth(cluster.BerthOptions{DataDir: i.berth.DataDir, Config: "podMaxBackoffSeconds: 20"})
	i.berth.WaitReady()
}

func (i *incident) pending(b *browser) {
	b.visit(i.url + "/pending")
	b.sees(".reason h3", "2 pods Insufficient cpu", markup)
	b.until(`/\ds$/.test(document.querySelector(".reason td:nth-child(4)").textContent)`)
	b.inspect("groups")
	b.follow(".reason a", "stuck")
	b.sees("#answer", markup)
	b.inspect("stuck")
}

func (i *incident) heatMap(b *browser) {
	b.visit(i.url + "/cluster")
	b.sees(".panel h3", "a2 nodes · cpu 60%", "b2 nodes · cpu 12%")
	b.inspect("zones")
	b.focus("#heatmap", "")
	b.press(kb.ArrowRight)
	b.sees("#selected", "a2 cpu 0 of 2")
	b.press(kb.PageDown)
	b.sees("#selected", "b1 cpu 1 of 4")
	b.press("\r")
	b.sees("h1", "b1")
	b.sees("td", "default/web")

	b.value("history.back()")
	b.sees("#group option", "pool")
	b.choose("group", "pool")
	b.sees(".panel h3", "gpu1 node", "Without the label3 nodes")
	b.until(`location.search === "?group=pool"`)
	canvas := b.box(".panel:last-child canvas")
	b.click(canvas.X+5, canvas.Y+5)
	b.sees("h1", "a1")
	b.sees(".steps li", "evicteddefault/batch preempted for default/report", "placeddefault/report", "label rack=7 added (by "+markup+")")
	b.inspect("node")
}

func (i *incident) pod(b *browser) {
	var told struct {
		Answer []string
		Nodes  []struct {
			Name     string
			Feasible bool
			Total    int
		}
	}
	check(b.t, json.Unmarshal([]byte(i.berth.Log.Run("explain", "web", "-o", "json").Stdout), &told))
	if len(told.Answer) == 0 || len(told.Nodes) != 4 {
		b.t.Fatalf("berth explain says %+v", told)
	}

	b.visit(i.url)
	b.sees("#happened", "")
	b.press("/" + kb.Backspace + "onerror\r") // chromedp types the slash even though the page took the key
	b.sees("td", "Thing/"+markup)
	b.inspect("search")
	b.follow("td a", "default/web")
	b.sees("#answer", told.Answer...)
	b.sees("#funnel li", "TaintToleration", "Feasible3")
	b.sees("#life .tag", "created", "chosen", "bound")
	for _, node := range told.Nodes {
		if node.Feasible {
			b.until(fmt.Sprintf(`%s.querySelector("strong").textContent === "%d"`, element("#scores li", node.Name), node.Total))
		}
	}
	b.follow("#scores a", "Why not?")
	b.sees("#because", "it was feasible, but scored")
	b.focus("#why-not", "")
	b.press(kb.Backspace + kb.Backspace + "b2\r")
	b.sees("#because", "Not b2", "gpu")
	b.inspect("story")
	b.press(markup + "\r")
	b.sees("#because", "there was no node", markup)
	b.inspect("mistyped")
}

func (i *incident) preemption(b *browser) {
	b.visit(i.url + "/pod?name=report")
	b.follow(".relatives .preempting a", "default/batch")
	b.sees("h1", "default/batch")
	b.sees("#answer", "Evicted from a1")
	b.sees("h2", "Filters for default/report")
	b.sees("#funnel li:nth-child(2)", "TaintToleration")
	b.sees("#funnel li:nth-child(3)", "NodeResourcesFit")
	b.inspect("victim")
	b.follow("#life a", "Examine")
	b.sees("#scores li", "chosen")
	b.follow(".relatives .preempted a", "default/report")
	b.sees("h1", "default/report")
}

func (i *incident) timeline(b *browser) {
	const pendingPods = `document.querySelectorAll(".reason tbody tr").length`
	b.visit(i.url + "/pending")
	b.sees(".mark", "start", "takeover", "configuration")
	b.sees("#follow", "Live")
	b.until(`document.querySelector(".track .preemptions").getAttribute("d")`)
	b.until(pendingPods + " === 3")

	track := b.box("#track")
	run(b, chromedp.DragAndDropXY(track.X+track.Width-5, track.Y+50, track.X-5, track.Y+50))
	b.sees("main", "No pod is waiting")
	b.until(`location.search === "?at=1"`)
	b.follow("nav a", "Cluster")
	b.sees("main", "No nodes at this moment")
	b.follow("#later", "")
	b.sees("#moment", "event 2")

	// A link to a moment shows the same after the cluster has moved on.
	b.follow("nav a", "Pending")
	b.follow(".mark", "configuration")
	b.until(pendingPods + " === 3")
	link, moment := b.value("location"), b.value(`new URL(location).searchParams.get("at")`)
	b.focus("#track", "")
	b.press(kb.End)
	b.sees("#follow", "Live")
	i.Delete(cluster.Pod("titan", "", ""))
	b.until(pendingPods + " === 2")
	b.open(link)
	b.sees(".reason", "default/titan")
	b.sees("#moment", "event "+moment)

	b.follow("#axis", "By time")
	b.sees("#axis", "By event")
	b.focus("#track", "")
	b.press(kb.ArrowLeft)
	at, err := strconv.Atoi(moment)
	check(b.t, err)
	b.sees("#moment", fmt.Sprint("event ", at-1))
	b.follow("#zoom-in", "")
	b.until(`location.search.includes("from=") && !document.querySelector(".mark.start")`)
	b.follow("#whole", "")
	b.sees(".mark", "start")
}

func (i *incident) themes(b *browser) {
	const colours = `[getComputedStyle(document.body).backgroundColor, ...document.querySelector("canvas").getContext("2d").getImageData(20, 4, 1, 1).data]`
	b.visit(i.url + "/cluster")
	b.sees("canvas[width]", "")
	page, tile := b.value(colours+"[0]"), b.value(colours+".slice(1)")
	b.follow("#theme", "")
	changed := fmt.Sprintf("%s[0] !== %q && String(%[1]s.slice(1)) !== %[3]q", colours, page, tile)
	b.until(changed)
	b.open(i.url + "/cluster")
	b.sees("canvas[width]", "")
	b.until(changed)
	b.inspect("other")
}

func (i *incident) errors(b *browser) {
	b.visit(i.url + "/pod?name=reprot")
	b.sees(".failure", "Not found", "default/report")
	b.inspect("unknown")
	b.visit(i.url + "/node?name=" + markup)
	b.sees(".failure", "the log knows no node", markup)
	b.visit(i.url + "/cluster?at=99999")
	b.sees(".failure", "outside the log, which holds event 1")
	b.follow(".failure a", "Go to the end")
	b.sees("#heatmap", "")

	check(b.t, i.ui.Stop())
	if code := i.ui.ExitCode(); code != 0 {
		b.t.Errorf("berth ui answered SIGTERM with exit status %d", code)
	}
	b.sees(".banner", "does not answer")
	i.ui.Start()
	// Each start makes a new token.
	b.sees("main", "This page needs a token")
	b.open(printedLink(b.t, i.ui))
	b.sees("#happened", "")
	b.until(`!document.querySelector(".banner").textContent`)
}
