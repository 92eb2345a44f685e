package live

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

func TestBadInputIsNamedAndLeavesNothing(t *testing.T) {
	c := cluster.New(t)
	broken, empty := c.WriteFile("broken", "clusters:\n- name: a\n cluster: ["), c.WriteFile("empty", "")
	noContext := c.WriteFile("context", "{apiVersion: v1, kind: Config, current-context: gone}")
	for _, bad := range []struct{ args, words []string }{
		{[]string{"–shadow"}, []string{"typographic dash", "--shadow"}},
		{[]string{"now"}, []string{`unexpected argument "now"`}},
		{[]string{"--umbra"}, []string{"unknown flag: --umbra"}},
		{[]string{"--kubeconfig", broken}, []string{broken, "line 2"}},
		{[]string{"--kubeconfig", broken + ".absent"}, []string{broken + ".absent", "no such file"}},
		{[]string{"--kubeconfig", empty}, []string{empty, "names no cluster"}},
		{[]string{"--kubeconfig", noContext}, []string{noContext, "gone"}},
		{[]string{"--listen", "8080"}, []string{"--listen", "host and port"}},
		{[]string{"--logging-format", "xml"}, []string{"--logging-format", "text or json"}},
		{[]string{"--tls-cipher-suites", "ROT13"}, []string{`no suite "ROT13"`}},
		{[]string{"--tls-curve-preferences", "29,7"}, []string{"no key exchange 7"}},
		{[]string{"--tls-cert-file", empty}, []string{"--tls-private-key-file"}},
		{[]string{"--tls-cert-file", empty, "--tls-private-key-file", empty}, []string{"serving certificate", empty}},
		{[]string{"--leader-elect-resource-lock", "pods"}, []string{`"pods"`, "leases, configmaps or endpoints"}},
		{[]string{"--leader-elect-lease-duration", "5s"}, []string{"lease duration, 5s", "renew deadline, 10s"}},
		{[]string{"--kube-api-content-type", "text/plain"}, []string{"text/plain", "application/json"}},
		{[]string{"--kube-api-burst", "-1"}, []string{"burst"}},
	} {
		dir := filepath.Join(c.TempDir(), "data")
		result := runBerth(t, slices.Concat([]string{"run", "--kubeconfig", c.Kubeconfig, "--data-dir", dir, "--listen", c.FreeAddr()}, bad.args)...)
		if _, err := os.Stat(dir); result.Code != 2 || err == nil {
			t.Errorf("%v: exit status %d, want 2 and no data directory (%v)", bad.args, result.Code, err)
		}
		wantText(t, result.Stderr, bad.words...)
	}
}

func TestEveryFlagOfKubeSchedulerIsTakenAndDocumented(t *testing.T) {
	peer, err := tools.Find(t.Context(), "kube-scheduler")
	must(t, err)
	help, err := process.Output(t.Context(), peer, "--help")
	must(t, err)
	flags := regexp.MustCompile(`(?m)^ {2,6}(?:-\w, )?(--[\w-]+)(?: (\w+))?`).FindAllStringSubmatch(help, -1)
	if len(flags) < 50 {
		t.Fatalf("found only %d flags in:\n%s", len(flags), help)
	}
	_, doc, _ := strings.Cut(readDoc(t, "reference/differences.md"), "## Flags")
	listed := regexp.MustCompile("`(--?[\\w*-]+)`").FindAllStringSubmatch(doc, -1)
	args := []string{"run"}
	for _, flag := range flags {
		name, kind := flag[1], flag[2]
		switch {
		case name == "--help" || name == "--version":
			continue
		case kind == "duration":
			args = append(args, name, "1s")
		case kind == "ip":
			args = append(args, name, "127.0.0.1")
		case kind != "":
			args = append(args, name, "1")
		default:
			args = append(args, name)
		}
		if name != "--v" && !slices.ContainsFunc(listed, func(entry []string) bool { ok, _ := filepath.Match(entry[1], name); return ok }) {
			t.Errorf("docs/reference/differences.md says nothing of %s", name)
		}
	}
	if result := runBerth(t, append(args, "--version")...); result.Code != 0 || !strings.Contains(result.Stdout, "rules revision") {
		t.Errorf("%v: %s", args, result.Stderr)
	}
}

func TestAFlagWinsOverTheFile(t *testing.T) {
	file, written := filepath.Join(t.TempDir(), "in.yaml"), filepath.Join(t.TempDir(), "out.yaml")
	config, err := cluster.SchedulerConfig("leaderElection: {resourceName: from-file, retryPeriod: 3s}", "")
	must(t, err)
	must(t, os.WriteFile(file, []byte(config), 0o600))
	if result := runBerth(t, "run", "--config", file, "--leader-elect-resource-name=from-flag", "--profiling=false", "--write-config-to", written); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	text, err := os.ReadFile(written)
	must(t, err)
	wantText(t, string(text), "resourceName: from-flag", "retryPeriod: 3s", "enableProfiling: false", "qps: 5000")
}

func TestKubeadmsCommandLine(t *testing.T) {
	c := cluster.New(t)
	user, err := c.User("system:kube-scheduler")
	must(t, err)
	addr, dir := c.FreeAddr(), filepath.Join(c.TempDir(), "data")
	_, port, _ := net.SplitHostPort(addr)
	c.CheckLog(dir)
	b := c.StartServer("https://"+addr+"/livez", cluster.Build(t, "./cmd/berth"), "run",
		"--authentication-kubeconfig="+user.Kubeconfig, "--authorization-kubeconfig="+user.Kubeconfig,
		"--bind-address=127.0.0.1", "--kubeconfig="+user.Kubeconfig, "--leader-elect=true",
		"--scheduler-name=default-scheduler", "--secure-port="+port, "--data-dir="+dir, "--logging-format=json")

	b.WaitOutput("priorityclasses.scheduling.k8s.io is forbidden")
	get(t, "https://"+addr+"/readyz", "", http.StatusServiceUnavailable)
	_, role, _ := strings.Cut(readDoc(t, "migrating.md"), "   ```yaml\n")
	role, _, _ = strings.Cut(role, "   ```")
	c.CreateYAML(regexp.MustCompile(`(?m)^   `).ReplaceAllString(role, ""))
	b.WaitURL("https://" + addr + "/readyz")
	c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("p", "1", "1Gi"))
	waitEvent(t, c, "p", "Scheduled")
	lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), "kube-scheduler", metav1.GetOptions{})
	must(t, err)
	wantText(t, *lease.Spec.HolderIdentity, "berth")

	must(t, b.Stop())
	if n := strings.Count(b.Output(), "--authentication-kubeconfig has no effect"); n != 1 || b.ExitCode() != 0 {
		t.Errorf("%d warnings about one flag, and exit status %d", n, b.ExitCode())
	}
	for line := range strings.Lines(b.Output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}
