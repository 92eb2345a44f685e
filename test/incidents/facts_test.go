package incidents

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// lineWith returns the first line of a command's output that holds some words.
func lineWith(t *testing.T, output, words string) string {
	t.Helper()
	for line := range strings.Lines(output) {
		if strings.Contains(line, words) {
			return line
		}
	}
	t.Fatalf("no line has %q:\n%s", words, output)
	return ""
}

func TestAnAuthorIsNamedOnlyWithProof(t *testing.T) {
	c := stage{t: t, Cluster: cluster.New(t)}
	c.berth = c.StartBerth(cluster.BerthOptions{})
	c.berth.WaitReady()
	web := cluster.Pod("web", "1", "1Gi", "app=web")
	c.Create(cluster.Node("n1", "4", "16Gi"), web, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "shop"},
		Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}}, Spec: web.Spec},
		},
	})
	c.WaitBound("web")
	running := []byte(`{"status": {"phase": "Running", "startTime": "2026-03-01T10:00:00Z"}}`)
	_, err := c.Client.CoreV1().Pods("default").Patch(t.Context(), "web", types.MergePatchType, running, metav1.PatchOptions{FieldManager: "kubelet"}, "status")
	check(t, err)
	c.logged("phase Running")
	before := strings.Fields(lineWith(t, c.berth.Log.Run("log").Stdout, "phase Running"))[0]

	c.Kubectl("scale", "rs/shop", "--replicas=3")
	c.Kubectl("label", "node", "n1", "rack=7", "--field-manager=admin")
	c.Kubectl("label", "node", "n1", "rack-", "--field-manager=janitor")
	c.Kubectl("drain", "n1", "--force", "--grace-period=0")
	c.logged("Pod default/web deleted")

	log := c.berth.Log.Run("log").Stdout
	for change, author := range map[string]string{
		"Pod default/web added": "incidents.test", "phase Running": "kubelet", "label rack=7 added": "admin", "scaled from 1 to 3": "kubectl",
		": on n1": "", "label rack=7 removed": "", "EvictionByEvictionAPI": "", "terminating": "", "Pod default/web deleted": "",
	} {
		line := lineWith(t, log, change)
		if author == "" && strings.Contains(line, " by ") || author != "" && !strings.Contains(line, " by "+author) {
			t.Errorf("want the author %q: %s", author, line)
		}
	}
	if line := lineWith(t, c.berth.Log.Run("explain", "web").Stdout, "EvictionByEvictionAPI"); strings.Contains(line, "(by ") {
		t.Errorf("explain names an author: %s", line)
	}
	evicted := strings.Fields(lineWith(t, log, "EvictionByEvictionAPI"))[0]
	for _, r := range []string{
		c.berth.Log.Run("diff", before, evicted, "--kind", "pod").Stdout,
		c.berth.Log.Run("log", "--since", evicted, "--kind", "pod", "-o", "json").Stdout,
	} {
		if !strings.Contains(r, "DisruptionTarget") || strings.Contains(r, "kubelet") {
			t.Errorf("the eviction is missing, or put down to the kubelet:\n%s", r)
		}
	}
}

func TestAnswersSayWhenNothingWasRecording(t *testing.T) {
	c := stage{t: t, Cluster: cluster.New(t)}
	c.Create(cluster.Node("n1", "4", "16Gi"))
	// The log begins as a shadow's, of a binding by hand.
	shadow := c.StartBerth(cluster.BerthOptions{Shadow: true})
	shadow.WaitReady()
	c.berth = shadow
	c.Create(cluster.Pod("early", "1", "1Gi"))
	c.logged("Pod default/early added")
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "early"}, Target: corev1.ObjectReference{Name: "n1"}}
	check(t, c.Client.CoreV1().Pods("default").Bind(t.Context(), binding, metav1.CreateOptions{}))
	c.logged("another scheduler bound default/early")
	check(t, shadow.Stop())
	afterStop := time.Now().UTC().Format(time.RFC3339Nano)

	c.Create(cluster.Pod("late", "1", "1Gi"))
	c.berth = c.StartBerth(cluster.BerthOptions{DataDir: shadow.DataDir})
	c.logged("Pod default/late changed: on n1")
	recording := time.Now().UTC().Format(time.RFC3339Nano)
	c.Create(cluster.Node("n2", "4", "16Gi"))
	c.logged("Node n2 added")
	c.berth.Kill()
	afterCrash := time.Now().UTC().Format(time.RFC3339Nano)
	run := c.berth.Log.Run
	expect(t, run("state"), 0, "it is not running")
	c.berth.Start()
	c.berth.WaitReady()
	expect(t, run("verify"), 0, "every decision (1) and verdict (1)")

	pod := c.WriteFile("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {containers: [{name: a, image: a}]}}")
	bundle := filepath.Join(c.TempDir(), "bundle")
	for moment, want := range map[string]string{afterStop: "the scheduler stopped at", afterCrash: "was last heard at", recording: ""} {
		for _, args := range [][]string{
			{"state", "--at", moment}, {"explain", "early", "--at", moment}, {"fit", "-f", pod, "--at", moment}, {"diff", moment, moment},
			{"replay", "--since", moment, "--until", moment}, {"export", "--since", moment, "--until", moment, "--force", "--to", bundle},
		} {
			text := run(args...)
			if text.Code != 0 || !strings.Contains(text.Stdout, want) || strings.Contains(text.Stdout, "nothing was recording") != (want != "") {
				t.Errorf("%v: want %q, got exit %d:\n%s%s", args, want, text.Code, text.Stdout, text.Stderr)
			}
			var answer struct{ Coverage struct{ Complete bool } }
			check(t, json.Unmarshal([]byte(run(append(args, "-o", "json")...).Stdout), &answer))
			if answer.Coverage.Complete != (want == "") {
				t.Errorf("%v -o json: complete is %v", args, answer.Coverage.Complete)
			}
		}
		expect(t, run("log", "--since", moment, "--until", moment), 0, want)
		expect(t, run("log", "--since", moment, "--until", moment, "-o", "json"), 0, want)
	}
}
