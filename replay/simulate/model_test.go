package simulate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/simulate"
)

const (
	zoneSpread     = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}],"
	ephemeral      = "volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}],"
	claimTemplates = "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],"
	diskClass      = "---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disk}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}\n"
	gpus           = `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpu}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: a1}, spec: {driver: d.example.com, nodeName: a1, pool: {name: a1, resourceSliceCount: 1}, devices: [{name: g}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: b1}, spec: {driver: d.example.com, nodeName: b1, pool: {name: b1, resourceSliceCount: 1}, devices: [{name: g}]}}
`
)

func drain(names ...string) func(*cluster) string {
	return drainWith(simulate.DrainOptions{Force: true, DeleteEmptyDirData: true}, names...)
}

// drainWith returns the first blocker of each node.
func drainWith(options simulate.DrainOptions, names ...string) func(*cluster) string {
	return func(c *cluster) (blocked string) {
		for _, d := range c.DrainNodes(c.t.Context(), names, options) {
			if d.Blocked {
				blocked += fmt.Sprintf("%s: %s; ", d.Node, d.Blockers[0].Cause)
			}
		}
		return blocked
	}
}

func lose(names ...string) func(*cluster) string {
	return func(c *cluster) string {
		c.Lose(names...)
		c.Rest(c.t.Context())
		return ""
	}
}

// update returns how far the rollout came, if it is stuck.
func update(text string) func(*cluster) string {
	return func(c *cluster) string {
		if progress := c.apply(text); len(progress) > 0 && progress[0].Stuck {
			return fmt.Sprintf("stuck with %d old; ", progress[0].Old)
		}
		return ""
	}
}

type modelCase struct {
	before    []string
	act       func(*cluster) string
	workloads []string
	want      string
}

func modelCases() map[string]modelCase {
	web := func(spec string) string { return workload("Deployment", "web", spec, "") }
	db := func(spec string) string { return workload("StatefulSet", "db", spec, "") }
	const noGap = "strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}},"
	justWeb := []string{"Deployment web"}
	justDB := []string{"StatefulSet db"}
	agent := workload("DaemonSet", "agent", "", "")
	return map[string]modelCase{
		"a budget lets pods go in waves": {
			before: []string{node("a1", 4) + web("replicas: 3,") + budget("b", "web", "maxUnavailable: 1"), node("b1", 4)},
			act:    drain("a1"), workloads: justWeb, want: "web 3/0/0/0",
		},
		"a replacement that does not fit blocks the drain": {
			before: []string{node("a1", 4) + web("replicas: 3,") + budget("b", "web", "maxUnavailable: 1"), node("b1", 1)},
			act:    drain("a1"), workloads: justWeb, want: "a1: budget; web 2/1/0/0",
		},
		"percentages round up": {
			before: []string{node("a1", 7) + web("replicas: 7,") + budget("b", "web", "minAvailable: 50%")},
			act:    drain("a1"), workloads: justWeb, want: "a1: budget; web 4/3/0/0",
		},
		"two budgets refuse what each allows": {
			before: []string{node("a1", 4) + web("") + budget("b", "web", "minAvailable: 0") + budget("c", "web", "minAvailable: 0"), node("b1", 4)},
			act:    drain("a1"), workloads: justWeb, want: "a1: severalBudgets; web 1/0/0/0",
		},
		"a Job has no scale for maxUnavailable": {
			before: []string{node("a1", 4) + workload("Job", "j", "", "") + budget("b", "j", "maxUnavailable: 1"), node("b1", 4)},
			act:    drain("a1"), workloads: []string{"Job j"}, want: "a1: budget; j 1/0/0/0",
		},
		"without force a bare pod keeps all pods on their node": {
			before: []string{node("a1", 4) + web("") + barePod("p", "")},
			act:    drainWith(simulate.DrainOptions{}, "a1"), workloads: justWeb, want: "a1: noController; web 1/0/0/0",
		},
		"a drain loses bare pods and leaves DaemonSets": {
			before: []string{node("a1", 4) + barePod("p", "") + agent, node("b1", 4)},
			act:    drain("a1"), workloads: []string{"Pod p", "DaemonSet agent"}, want: "p 0/0/0/1, agent 2/0/0/0",
		},
		"a Job fails past its backoffLimit": {
			before: []string{node("a1", 1) + node("b1", 1) + workload("Job", "j", "parallelism: 2, backoffLimit: 0,", ""), node("c1", 4)},
			act:    drain("a1"), workloads: []string{"Job j"}, want: "j 0/0/0/2",
		},
		"a replacement gets claims of its own": {
			before: []string{node("a1", 4) + diskClass + gpus + workload("Deployment", "web", "", ephemeral+"resourceClaims: [{name: g, resourceClaimTemplateName: gpu}],"), node("b1", 4)},
			act:    drain("a1"), workloads: justWeb, want: "web 1/0/0/0",
		},
		"a replacement preempts, and the victim is replaced": {
			before: []string{node("b1", 1) + db(""), node("a1", 1) + workload("Deployment", "web", "", "priority: 9,")},
			act:    drain("a1"), workloads: []string{"Deployment web", "StatefulSet db"}, want: "web 1/0/0/0, db 0/1/0/0",
		},
		"a lost zone still counts for spread": {
			before: []string{node("a1", 9) + node("b1", 9) + node("c1", 9) + workload("Deployment", "web", "replicas: 9,", zoneSpread)},
			act:    lose("a1"), workloads: justWeb, want: "web 6/3/0/0",
		},
		"a loss ignores budgets, and strands a StatefulSet's pods": {
			before: []string{node("a1", 4) + web("replicas: 2,") + budget("b", "web", "maxUnavailable: 0") + db("replicas: 2,"), node("b1", 4)},
			act:    lose("a1"), workloads: []string{"Deployment web", "StatefulSet db"}, want: "web 2/0/0/0, db 0/0/0/2",
		},
		"deleting a lost node frees a StatefulSet's pods": {
			before: []string{node("a1", 4) + db("replicas: 2,"), node("b1", 4)},
			act: func(c *cluster) string {
				lose("a1")(c)
				c.DeleteNode("a1")
				c.Rest(c.t.Context())
				return ""
			},
			workloads: justDB, want: "db 2/0/0/0",
		},
		"nothing is evicted from a small zone that is mostly down": {
			before: []string{node("a1", 1) + web(""), node("a2", 1) + node("a3", 1) + node("a4", 1)},
			act:    lose("a1", "a2", "a3"), workloads: justWeb, want: "web 0/0/0/1",
		},
		"OrderedReady stops at a pending pod": {
			before: []string{node("a1", 2)}, act: update(db("replicas: 5,")), workloads: justDB, want: "db 2/1/2/0",
		},
		"it goes on from a cluster that lacks the later pods": {
			before: []string{node("a1", 1) + diskClass + db("replicas: 4,"+claimTemplates)},
			act: func(c *cluster) string {
				for _, name := range []string{"db-2", "db-3"} {
					c.Delete(eventlog.KindPod, eventlog.Key{Namespace: "default", Name: name})
					c.Delete(eventlog.KindPersistentVolumeClaim, eventlog.Key{Namespace: "default", Name: "data-" + name})
				}
				c.AddMissingOrdinals()
				return update(node("b1", 2))(c)
			},
			workloads: justDB, want: "db 3/1/0/0",
		},
		"a rollout that is stuck already is still stuck": {
			before: []string{node("a1", 3) + web("replicas: 3,"), updated(web("replicas: 3," + noGap))},
			act:    update(updated(web("replicas: 3," + noGap))), workloads: justWeb, want: "stuck with 3 old; web 3/1/2/0",
		},
		"Parallel does not stop": {
			before: []string{node("a1", 2)}, act: update(db("replicas: 5, podManagementPolicy: Parallel,")), workloads: justDB, want: "db 2/3/0/0",
		},
		"a new node first gets its DaemonSet pod": {
			before: []string{node("a1", 2) + agent + web("replicas: 3,")},
			act:    update(node("b1", 2)), workloads: []string{"Deployment web", "DaemonSet agent"}, want: "web 2/1/0/0, agent 2/0/0/0",
		},
		"a rollout sticks with no room for its surge": {
			before: []string{node("a1", 3) + web("replicas: 3,")},
			act:    update(updated(web("replicas: 3," + noGap))), workloads: justWeb, want: "stuck with 3 old; web 3/1/2/0",
		},
		"one free place is enough": {
			before: []string{node("a1", 4) + web("replicas: 3,")},
			act:    update(updated(web("replicas: 3," + noGap))), workloads: justWeb, want: "web 3/0/0/0",
		},
		"so is one unavailable pod": {
			before: []string{node("a1", 4) + web("replicas: 4,")}, act: update(updated(web("replicas: 4,"))), workloads: justWeb, want: "web 4/0/0/0",
		},
		"Recreate needs no room": {
			before: []string{node("a1", 3) + web("replicas: 3,")},
			act:    update(updated(web("replicas: 3, strategy: {type: Recreate},"))), workloads: justWeb, want: "web 3/0/0/0",
		},
		"an update without replicas keeps them": {
			before: []string{node("a1", 9) + web("replicas: 3,")}, act: update(updated(web(""))), workloads: justWeb, want: "web 3/0/0/0",
		},
		"scaling down is no rollout": {
			before: []string{node("a1", 3) + web("replicas: 4,")}, act: update(web("replicas: 2," + noGap)), workloads: justWeb, want: "web 2/0/0/0",
		},
		"a StatefulSet's rollout stops at the first pod that does not fit": {
			before: []string{node("a1", 4) + db("replicas: 3,")},
			act:    update(strings.ReplaceAll(db("replicas: 3,"), "cpu: 1", "cpu: 2")), workloads: justDB, want: "stuck with 1 old; db 2/1/0/0",
		},
		"a DaemonSet's surge needs room on each node": {
			before:    []string{node("a1", 2) + node("b1", 1) + agent},
			act:       update(updated(workload("DaemonSet", "agent", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},", ""))),
			workloads: []string{"DaemonSet agent"}, want: "stuck with 1 old; agent 2/1/0/0",
		},
	}
}

// Each case is played twice in a trial, which must leave no trace, and then with the real queue.
func TestTheModelAnswersAlikeInATrialAndOutside(t *testing.T) {
	for name, test := range modelCases() {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, test.before...)
			state := c.Core().State()
			play := func(where string) {
				got := test.act(c)
				got += c.summary(test.workloads...)
				if got != test.want {
					t.Errorf("%s: got %q, want %q", where, got, test.want)
				}
			}
			before := state.Digest()
			for range 2 {
				c.BeginTrial()
				for pod := range state.Pods() {
					c.Try(pod.Key)
				}
				play("in a trial")
				c.Rollback()
				if state.Digest() != before || len(c.Removals()) > 0 {
					t.Fatal("the trial left something behind")
				}
			}
			play("with the queue")
		})
	}
}

func TestAStatefulSetsPodKeepsItsNameAndItsZone(t *testing.T) {
	c := newCluster(t, node("a1", 1)+diskClass+workload("StatefulSet", "db", claimTemplates, ""), node("a2", 1)+node("b1", 9))
	drain("a1")(c)
	pod := c.Core().State().Pod(eventlog.Key{Namespace: "default", Name: "db-0"})
	if removal := c.Removals()[0]; pod.Node() != "a2" || removal.Replacement != pod.Ref || removal.Pod.UID == pod.UID {
		t.Errorf("db-0 is on %q after %+v", pod.Node(), removal)
	}
}

func TestDaemonSetsThatAreNotRecordedAreInferred(t *testing.T) {
	c := newCluster(t, node("a1", 2)+workload("DaemonSet", "agent", "", ""))
	c.Delete(eventlog.KindDaemonSet, eventlog.Key{Namespace: "default", Name: "agent"})
	c.apply(node("b1", 2))
	inferred := slices.ContainsFunc(c.Assumptions(), func(text string) bool { return strings.Contains(text, "inferred from their pods") })
	if got := c.summary("DaemonSet agent"); got != "agent 2/0/0/0" || !inferred {
		t.Errorf("%s, assuming %q", got, c.Assumptions())
	}
}

func BenchmarkARolloutOfOnePodAtATime(b *testing.B) {
	web := workload("Deployment", "web", "replicas: 3000, strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}},", "")
	var nodes strings.Builder
	for i := range 30 {
		nodes.WriteString(node(fmt.Sprint("a", i), 110))
	}
	for b.Loop() {
		progress := newCluster(b, nodes.String()+web).apply(updated(web))
		if !progress[0].Done() {
			b.Fatalf("%+v", progress[0].Count)
		}
	}
}
