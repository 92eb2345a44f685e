package whatif

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// leastRights is what kube-scheduler's own role lacks for Berth to start. It has no right to Deployments or LimitRanges.
const leastRights = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: least}, rules: [
  {verbs: [list, watch], apiGroups: [scheduling.k8s.io, node.k8s.io, resource.k8s.io], resources: [priorityclasses, runtimeclasses, resourceclaimtemplates]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: least},
  roleRef: {kind: ClusterRole, name: least}, subjects: [{kind: User, name: "system:kube-scheduler"}]}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: large}, spec: {limits: [{type: Container, defaultRequest: {memory: 9Gi}}]}}
`

func TestARoleThatCannotListDeployments(t *testing.T) {
	c := cluster.New(t)
	user, err := c.User("system:kube-scheduler")
	if err != nil {
		t.Fatal(err)
	}
	c.CreateYAML(leastRights)
	c.Create(cluster.Node("a", "4", "8Gi"))
	berth := c.StartBerth(cluster.BerthOptions{Kubeconfig: user.Kubeconfig, Config: "leaderElection: {leaderElect: false}"})
	c.Create(cluster.Pod("p", "1", "1Gi"))
	c.WaitBound("p")
	if warnings := strings.Count(berth.Output(), "Grant list and watch on deployments.apps"); warnings != 1 {
		t.Errorf("%d warnings in\n%s", warnings, berth.Output())
	}

	file := filepath.Join(t.TempDir(), "probe.yaml")
	if err := os.WriteFile(file, []byte(probe), 0o600); err != nil {
		t.Fatal(err)
	}
	live := *berth.Log
	live.From = "cluster"
	live.Args = []string{"--kubeconfig", user.Kubeconfig}
	expect(t, live.Run("fit", "-f", file), 0, "would go to a", "only the input's LimitRanges")
	expect(t, live.Run("replay", "--lose", "a"), 1, "1 not replaced")
	// Whoever may list the LimitRange learns that its default is too large.
	live.Args = []string{"--kubeconfig", c.Kubeconfig}
	expect(t, live.Run("fit", "-f", file), 1, "Insufficient memory")
}
