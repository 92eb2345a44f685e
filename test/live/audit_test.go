package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestAuditSeesAnotherSchedulersBindingAndARelabelling(t *testing.T) {
	const rules, region = "../../examples/audit/rules.yaml", "topology.kubernetes.io/region"
	c := cluster.New(t)
	c.Create(cluster.Node("cards", "4", "8Gi", "pci=true", region+"=eu-west-1"))
	b := c.StartBerth(cluster.BerthOptions{})
	b.WaitReady()
	address := c.FreeAddr()
	follower := c.StartServer("http://"+address+"/metrics", cluster.Build(t, "./cmd/berth"), "audit", "--from", b.DataDir, "--rules", rules, "-f", "--listen", address)

	pod := cluster.Pod("web", "100m", "64Mi")
	pod.Spec.SchedulerName = "another"
	c.Create(pod)
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Target: corev1.ObjectReference{Kind: "Node", Name: "cards"}}
	must(t, c.Client.CoreV1().Pods("default").Bind(t.Context(), binding, metav1.CreateOptions{}))
	follower.WaitOutput("card-nodes violated: default/web on cards")
	c.Kubectl("label", "node", "cards", "--overwrite", region+"=us-east-1")
	follower.WaitOutput("stays-in-europe violated: default/web on cards")
	c.Kubectl("label", "node", "cards", "pci-")
	follower.WaitOutput("card-nodes no longer violated")

	served := get(t, "http://"+address+"/metrics", "", http.StatusOK)
	wanted := []string{`violations{rule="card-nodes"} 0`, `violations_total{rule="card-nodes"} 1`, `violations{rule="stays-in-europe"} 1`}
	alerts, err := os.ReadFile("../../deploy/berth/alerts.yaml")
	must(t, err)
	for _, match := range regexp.MustCompile(`berth_audit_(\w+)`).FindAllSubmatch(alerts, -1) {
		wanted = append(wanted, string(match[1]))
	}
	for _, want := range wanted {
		if !strings.Contains(served, "berth_audit_"+want) {
			t.Errorf("the metrics lack %s:\n%s", want, served)
		}
	}

	result := b.Log.Run("audit", "--rules", rules, "-o", "json")
	type cause struct{ Type, Object, Manager string }
	var report struct {
		Violations []struct {
			Rule           string
			Cause, EndedBy cause
		}
		Doubts []string
	}
	must(t, json.Unmarshal([]byte(result.Stdout), &report))
	var got []string
	for _, violation := range report.Violations {
		got = append(got, fmt.Sprint(violation))
	}
	want := []string{"{card-nodes {binding default/web } {relabelling cards }}", "{stays-in-europe {relabelling cards kubectl-label} {  }}"}
	if result.Code != 1 || !slices.Equal(got, want) || len(report.Doubts) > 0 {
		t.Errorf("exit status %d with %q and the doubts %q, want 1 with %q", result.Code, got, report.Doubts, want)
	}
}
