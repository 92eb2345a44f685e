package configuration

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestBerthConfigMigratesAPolicy(t *testing.T) {
	c, berth := cluster.New(t), cluster.Build(t, "./cmd/berth")
	run := func(code int, args ...string) process.Result {
		t.Helper()
		result, err := process.Run(t.Context(), berth, append([]string{"config", "--kubeconfig", c.Kubeconfig}, args...)...)
		if err != nil || result.Code != code {
			t.Fatalf("berth config %v: %v, %+v", args, err, result)
		}
		return result
	}
	c.CreateYAML(`
apiVersion: v1
kind: ConfigMap
metadata: {name: policy, namespace: default}
data:
  policy.cfg: '{"kind": "Policy", "priorities": [{"name": "MostRequestedPriority", "weight": 3}, {"name": "EqualPriority", "weight": 1}]}'
`)
	source := []string{"--policy-configmap", "policy", "--policy-configmap-namespace", "default"}
	migrated := run(0, source...)
	if !strings.Contains(migrated.Stdout, "type: MostAllocated") || strings.Count(migrated.Stderr, "warning: ") != 1 {
		t.Errorf("got %+v", migrated)
	}
	for _, printed := range []string{migrated.Stdout, run(0, append(source, "-o", "json")...).Stdout} {
		if again := run(0, "--config", c.WriteFile("c", printed)); again.Stdout != migrated.Stdout || again.Stderr != "" {
			t.Errorf("the printed file loads to %+v", again)
		}
	}
	if absent := run(2, "--policy-configmap", "absent"); !strings.Contains(absent.Stderr, "ConfigMap kube-system/absent") {
		t.Errorf("got %+v", absent)
	}
}
