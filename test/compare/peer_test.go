package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// peer is a kube-scheduler that can be asked about a pod without changing the cluster. It reaches the API server through
// a proxy that lets it read and notes what it tries to write. The proxy is also its extender, to learn the feasible nodes.
type peer struct {
	t         *testing.T
	cluster   *cluster.Cluster
	scheduler *cluster.Server
	api       *httputil.ReverseProxy

	mu      sync.Mutex
	probe   string
	pending answer
	done    chan answer
}

func startPeer(t *testing.T, c *cluster.Cluster, s *scenario) *peer {
	t.Helper()
	target, err := url.Parse(c.Config.Host)
	check(t, err)
	p := &peer{t: t, cluster: c, api: httputil.NewSingleHostReverseProxy(target), done: make(chan answer, 1)}
	p.api.ErrorLog = log.New(io.Discard, "", 0)
	p.api.Transport, err = rest.TransportFor(c.Config)
	check(t, err)

	routes := http.NewServeMux()
	routes.Handle("GET /", p.api)
	routes.HandleFunc("POST /extender/filter", p.noteFeasible)
	routes.HandleFunc("DELETE /api/v1/namespaces/{namespace}/pods/{name}", p.noteVictim)
	routes.HandleFunc("PATCH /api/v1/namespaces/{namespace}/pods/{name}/status", p.noteStatus)
	proxy := httptest.NewServer(routes)
	identity, err := cluster.NewIdentity(c.TempDir(), &rest.Config{Host: proxy.URL})
	check(t, err)
	// The long backoff gives each pod one attempt. Preempting in the cycle puts the evictions before the pod's status.
	p.scheduler = c.StartKubeScheduler(s.profile+fmt.Sprintf(`
clientConnection: {kubeconfig: %q}
podInitialBackoffSeconds: 3600
podMaxBackoffSeconds: 3600
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true}]
`, identity.Kubeconfig, proxy.URL+"/extender"), "--vmodule=schedule_one=10", "--feature-gates=SchedulerAsyncPreemption=false,"+s.gates,
		"--cert-dir", filepath.Join(c.Dir, "kube-scheduler")) // so that only the first seed pays for making a key
	t.Cleanup(func() {
		p.scheduler.Kill()
		proxy.Close()
	})
	return p
}

// ask creates the pod, waits for kube-scheduler's one attempt, and deletes it. It also returns the pod as it was admitted.
func (p *peer) ask(pod *corev1.Pod) (answer, *corev1.Pod) {
	p.t.Helper()
	p.mu.Lock()
	p.probe, p.pending = pod.Name, answer{}
	p.mu.Unlock()
	p.cluster.Create(pod)
	defer func() {
		check(p.t, p.cluster.Client.CoreV1().Pods(pod.Namespace).Delete(p.t.Context(), pod.Name, metav1.DeleteOptions{}))
	}()
	select {
	case got := <-p.done:
		got.Scores = p.scores(pod)
		return got, p.cluster.GetPod(path.Join(pod.Namespace, pod.Name))
	case <-time.After(cluster.Patience):
		p.t.Fatalf("kube-scheduler did not answer for %s", pod.Name)
		return answer{}, nil
	}
}

func (p *peer) noteFeasible(w http.ResponseWriter, r *http.Request) {
	var args extenderv1.ExtenderArgs
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		p.t.Error(err)
		return
	}
	p.mu.Lock()
	p.pending.Feasible = slices.Sorted(slices.Values(*args.NodeNames))
	p.mu.Unlock()
	_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: args.NodeNames})
}

func (p *peer) noteVictim(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.pending.Victims = append(p.pending.Victims, path.Join(r.PathValue("namespace"), r.PathValue("name")))
	p.mu.Unlock()
	pretend(w)
}

// noteStatus sees the end of every attempt: a binding is refused, so even a pod that fits gets a status, after the rollback.
func (p *peer) noteStatus(w http.ResponseWriter, r *http.Request) {
	defer pretend(w)
	var patch corev1.Pod
	if err := json.NewDecoder(r.Body).Decode(&patch); err != nil {
		p.t.Error(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A patch without a condition is the nomination that comes before PreBind.
	if r.PathValue("name") != p.probe || len(patch.Status.Conditions) == 0 {
		return
	}
	if len(p.pending.Feasible) == 0 {
		p.pending.Message, p.pending.NominatedNode = cluster.PendingMessage(&patch), patch.Status.NominatedNodeName
	}
	slices.Sort(p.pending.Victims)
	p.probe = ""
	p.done <- p.pending
}

func pretend(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Pod"}`)
}

var scoreLine = regexp.MustCompile(`"Plugin scored node for pod".* plugin="(\w+)" node="([\w-]+)" score=(\d+)`)

func (p *peer) scores(pod *corev1.Pod) map[string]int {
	scores := map[string]int{}
	for line := range strings.Lines(p.scheduler.Output()) {
		if !strings.Contains(line, "/"+pod.Name+`"`) {
			continue
		}
		if match := scoreLine.FindStringSubmatch(line); match != nil && match[3] != "0" {
			scores[match[2]+" "+match[1]], _ = strconv.Atoi(match[3])
		}
	}
	return scores
}
