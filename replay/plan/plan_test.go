package plan_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler"
)

func clusterOf(t *testing.T, texts ...string) *plan.Cluster {
	return load(t, defaults(), admit(strings.Join(texts, ""), nil))
}

func causes(p *plan.Plan) string {
	var all []string
	for _, b := range p.Blockers {
		all = append(all, b.Node+":"+string(b.Cause))
	}
	return strings.Join(all, " ")
}

const (
	emptyDir  = "volumes: [{name: tmp, emptyDir: {}}],"
	claimed   = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],"
	tolerant  = "tolerations: [{operator: Exists}],"
	localDisk = `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
  spec: {accessModes: [ReadWriteOnce], volumeName: disk, resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /d},
  claimRef: {namespace: default, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [a1]}]}]}}}}
`
	priorities = "---\n{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}\n"
	important  = "priorityClassName: high,"
)

func TestDrainAndRemoveNameEachBlocker(t *testing.T) {
	annotated := func(text string) string { return pod("web-1", "a1", 1, "annotations: {"+text+"},", "") }
	for _, c := range []struct {
		name, objects, drain, remove string
		lifted                       plan.Eviction
	}{
		{name: "nothing", objects: pod("web-1", "a1", 1, "", "")},
		{name: "budget", objects: pod("web-1", "a1", 1, "", "") + budget("web", "minAvailable: 1"), drain: "budget", remove: "budget"},
		{name: "no owner", objects: pod("bare-1", "a1", 1, "", ""), drain: "noController", remove: "noController", lifted: plan.Eviction{Force: true}},
		{name: "emptyDir", objects: pod("web-1", "a1", 1, "", emptyDir), drain: "emptyDir", remove: "emptyDir", lifted: plan.Eviction{DeleteEmptyDirData: true}},
		{name: "safe emptyDir", objects: pod("web-1", "a1", 1, "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: tmp},", emptyDir), drain: "emptyDir"},
		{name: "local volume", objects: localDisk + pod("db-1", "a1", 1, "", claimed), drain: "localVolume", remove: "localVolume"},
		{name: "no room", objects: pod("web-1", "a1", 4, "", ""), drain: "noRoom", remove: "noRoom"},
		{name: "anti-affinity", objects: pod("keep-2", "a1", 1, "", apart("keep")), drain: "noRoom", remove: "noRoom"},
		{name: "tolerated cordon", objects: pod("web-1", "a1", 1, "", tolerant), drain: "toleratesCordon"},
		{name: "autoscaler", objects: annotated("cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'"), drain: "doNotEvict", remove: "doNotEvict", lifted: plan.Eviction{IgnoreAnnotations: true}},
		{name: "karpenter", objects: annotated("karpenter.sh/do-not-disrupt: 'true'"), drain: "doNotEvict", remove: "doNotEvict"},
	} {
		t.Run(c.name, func(t *testing.T) {
			protected := "annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: 'true'},"
			cluster := clusterOf(t, node("a1", 16, ""), node("b1", 4, protected), pod("keep-1", "b1", 1, "", ""), c.objects)
			drain := must(cluster.Drain(t.Context(), plan.DrainQuery{Names: []string{"a1"}}))
			if strings.TrimPrefix(causes(drain), "a1:") != c.drain || drain.OK != (c.drain == "") {
				t.Errorf("drain: %s %s", causes(drain), drain.Answer)
			}
			for _, pod := range drain.Stranded {
				if pod.NearestMiss == nil || pod.NearestMiss.Node != map[bool]string{true: "a1", false: "b1"}[c.drain == "localVolume"] {
					t.Errorf("the nearest miss is %v", pod.NearestMiss)
				}
			}
			remove := must(cluster.Remove(t.Context(), plan.RemoveQuery{}))
			want := strings.TrimPrefix("a1:"+c.remove+" b1:doNotEvict", "a1: ")
			if causes(remove) != want || remove.OK != (c.remove == "") {
				t.Errorf("remove: %s %s", causes(remove), remove.Answer)
			}
			if c.lifted != (plan.Eviction{}) && !must(cluster.Drain(t.Context(), plan.DrainQuery{Names: []string{"a1"}, Eviction: c.lifted})).OK {
				t.Errorf("%+v does not lift the blocker", c.lifted)
			}
		})
	}
}

func TestADrainSaysWhoIsPreempted(t *testing.T) {
	cluster := clusterOf(t, priorities, node("a1", 4, ""), node("b1", 4, ""), node("c1", 2, ""), pod("api-1", "a1", 4, "", important), pod("web-1", "b1", 1, "", ""))
	p := must(cluster.Drain(t.Context(), plan.DrainQuery{Names: []string{"a1"}}))
	if !p.OK || !maps.Equal(p.Placements, map[string]string{"default/api-1": "b1", "default/web-1": "c1"}) || p.Moves[1].Preemptor != "default/api-1" {
		t.Errorf("%s %+v", p.Answer, p.Moves)
	}
}

func TestAnUpgradeInPlaceNeedsRoomForOneBatch(t *testing.T) {
	cluster := clusterOf(t, node("a1", 3, ""), node("b1", 3, ""), node("c1", 3, ""), deployment("web", 6, "cpu: 1", ""))
	for batch, want := range map[int]bool{1: true, 2: false} {
		p := must(cluster.Drain(t.Context(), plan.DrainQuery{Names: []string{"a1", "b1", "c1"}, Batch: batch, Uncordon: true}))
		if p.OK != want {
			t.Errorf("%d at a time: %s", batch, p.Answer)
		}
	}
}

func TestLoseListsTheWorstFirst(t *testing.T) {
	cluster := clusterOf(t, node("a1", 4, ""), node("b1", 8, ""), node("c1", 2, ""),
		pod("web-1", "a1", 1, "", ""), pod("big-1", "b1", 5, "", ""), pod("bare-1", "b1", 1, "", ""), pod("bare-2", "c1", 1, "", ""))
	p := must(cluster.Lose(t.Context(), "zone"))
	var got []string
	for _, loss := range p.Losses {
		got = append(got, fmt.Sprint(loss.Domain, " ", loss.Moved, "/", loss.Stranded))
	}
	if p.OK || strings.Join(got, ", ") != "b 0/2, c 0/1, a 1/0" || len(p.Stranded) != 2 {
		t.Errorf("%s %v", p.Answer, got)
	}
}

func gang(name string, members int) string {
	text := fmt.Sprintf("---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: %s}, spec: {minMember: %d}}\n", name, members)
	for i := range members {
		text += strings.Replace(pod(fmt.Sprint(name, "-", i), "", 2+i%2, "", ""), "labels: {", "labels: {scheduling.x-k8s.io/pod-group: "+name+", ", 1)
	}
	return text
}

func TestHeadroomEqualsWhatSimulateBinds(t *testing.T) {
	const plenty = 80
	base := priorities + deployment("filler", 9, "cpu: 1500m", "")
	for i, cpu := range []int{8, 5, 16, 3, 7, 12, 4} {
		base += node(fmt.Sprintf("%c%d", 'a'+i%3, i), cpu, "")
	}
	many := func(one func(name string) string) (text string) {
		for i := range plenty {
			text += one(fmt.Sprint("copy", i))
		}
		return text
	}
	for _, c := range []struct{ name, one, many, limit string }{
		{name: "pod", one: pod("bare-1", "", 2, "", ""), many: many(func(name string) string { return pod("bare-"+name, "", 2, "", "") }), limit: "cpu"},
		{name: "memory", one: deployment("web", 3, "memory: 9Gi", ""), many: deployment("web", plenty, "memory: 9Gi", ""), limit: "memory"},
		{name: "spread", one: deployment("web", 3, "cpu: 1", spread("web")), many: deployment("web", plenty, "cpu: 1", spread("web")), limit: "PodTopologySpread"},
		{name: "apart", one: deployment("web", 2, "cpu: 1", apart("web")), many: deployment("web", plenty, "cpu: 1", apart("web")), limit: "InterPodAffinity"},
		{name: "important", one: deployment("web", 2, "cpu: 2", important), many: deployment("web", plenty, "cpu: 2", ""), limit: "cpu"},
		{name: "gang", one: gang("train", 3), many: many(func(name string) string { return gang(name, 3) })},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := scattered(t, admit(base, nil))
			p := must(load(t, defaults(), objects).Headroom(t.Context(), plan.HeadroomQuery{Objects: admit(c.one, objects)}))
			simulation := &simulate.Simulation{Cluster: objects, Manifests: admit(c.many, objects), Config: defaults(), Core: scheduler.Options{}}
			bound := must(simulation.Run(t.Context())).Bound
			t.Log(p.Answer)
			if p.Headroom.Pods != bound || bound == 0 || len(p.Moves) > 0 || float64(p.Headroom.Count) > *p.Limit.Bound {
				t.Errorf("simulate binds %d; %s %s", bound, p.Answer, p.Limit.Text)
			}
			if c.limit != "" && p.Limit.Resource != c.limit {
				t.Errorf("the limit is %s", p.Limit.Resource)
			}
		})
	}
}

func TestHeadroomPreemptsOnlyIfAsked(t *testing.T) {
	objects := admit(priorities+node("a1", 4, "")+pod("web-1", "a1", 2, "", ""), nil)
	cluster := load(t, defaults(), objects)
	for _, file := range []string{pod("api-1", "", 2, "", important), strings.ReplaceAll(gang("train", 1), "spec: { nodeName", "spec: {"+important+" nodeName")} {
		for preempt, want := range map[bool]int{false: 1, true: 2} {
			p := must(cluster.Headroom(t.Context(), plan.HeadroomQuery{Objects: admit(file, objects), Preempt: preempt}))
			if p.Headroom.Count != want || len(p.Stranded) != want-1 {
				t.Errorf("preempt %v: %s", preempt, p.Answer)
			}
		}
	}
}

func TestAddServesGangsAndLosses(t *testing.T) {
	zones := node("a1", 4, "") + node("b1", 4, "") + node("c1", 4, "") + deployment("web", 12, "cpu: 1", "")
	for _, c := range []struct {
		name, objects, survive string
		nodes, stranded        int
	}{
		{name: "nothing"},
		{name: "a gang", objects: gang("train", 6), nodes: 5},
		{name: "too large", objects: pod("big-1", "", 5, "", "") + pod("small-1", "", 1, "", ""), nodes: 1, stranded: 1},
		{name: "a node", survive: "node", nodes: 1},
		{name: "a zone", survive: "zone", nodes: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := must(clusterOf(t, zones, c.objects).Add(t.Context(), plan.AddQuery{Survive: c.survive}))
			if p.Add.Count != c.nodes || len(p.Stranded) != c.stranded || p.OK != (c.stranded == 0) || p.OK && *p.Limit.Bound > p.Add.Cost {
				t.Error(p.Answer, p.Limit.Text)
			}
		})
	}
}

func TestRemoveSavesTheMostCost(t *testing.T) {
	price := func(price string) string { return "annotations: {berth/price: '" + price + "'}," }
	cluster := clusterOf(t, node("a1", 8, price("5")), node("b1", 4, price("1")), node("c1", 4, price("1")), deployment("web", 8, "cpu: 1", ""))
	for byCount, want := range map[bool][]string{false: {"a1"}, true: {"b1", "c1"}} {
		p := must(cluster.Remove(t.Context(), plan.RemoveQuery{ByCount: byCount}))
		if !slices.Equal(slices.Sorted(slices.Values(p.Remove.Nodes)), want) {
			t.Error(p.Answer, p.Remove.Nodes)
		}
	}
}

func TestPlansRepeatAndSurviveATimeout(t *testing.T) {
	best := familyNamed("small").generate(0)
	objects := scattered(t, admit(nodesOf(slices.Concat(best.nodes, best.nodes[:30]))+best.workloads, nil))
	remove := func(deadline time.Time) *plan.Plan {
		return must(loadUntil(t, deadline, defaults(), objects).Remove(t.Context(), plan.RemoveQuery{}))
	}
	if !slices.Equal(must(json.Marshal(remove(time.Time{}))), must(json.Marshal(remove(time.Time{})))) {
		t.Error("two runs gave different plans")
	}
	hurried := remove(time.Unix(1, 0))
	checkEnd(t, hurried, objects)
	if !hurried.TimedOut || !hurried.OK {
		t.Error(hurried.Answer)
	}
}

func TestAddServesAllThatTheManifestsBring(t *testing.T) {
	stateful := func(cpu string) string {
		return strings.Replace(deployment("db", 4, "cpu: "+cpu, ""), "Deployment", "StatefulSet", 1)
	}
	for _, c := range []struct {
		name, cluster, manifests string
		nodes, stranded          int
	}{
		{name: "a node", manifests: node("a2", 4, "") + deployment("web", 12, "cpu: 1", ""), nodes: 1},
		{name: "a StatefulSet's rollout", cluster: stateful("1"), manifests: stateful("4"), nodes: 3},
		{name: "a DaemonSet", manifests: daemonSet("logs", "2") + deployment("web", 8, "cpu: 1", ""), nodes: 3},
		{name: "a DaemonSet with no room", cluster: deployment("web", 4, "cpu: 1", ""), manifests: daemonSet("logs", "1"), stranded: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := scattered(t, admit(node("a1", 4, "")+c.cluster, nil))
			p := must(load(t, defaults(), objects).Add(t.Context(), plan.AddQuery{Objects: admit(c.manifests, objects)}))
			if p.Add.Count != c.nodes || len(p.Stranded) != c.stranded || p.OK != (c.stranded == 0) {
				t.Error(p.Answer)
			}
		})
	}
}

func TestAShapeGetsTheLabelsThatEveryKubeletSets(t *testing.T) {
	linux := strings.Replace(node("a1", 4, ""), "labels: {", "labels: {kubernetes.io/os: linux, ", 1)
	cluster := clusterOf(t, linux, deployment("web", 8, "cpu: 1", "nodeSelector: {kubernetes.io/os: linux},"))
	p := must(cluster.Add(t.Context(), plan.AddQuery{Shapes: must(plan.ShapesOf(admit(node("a-shape", 4, ""), nil)))}))
	if !p.OK || p.Add.Count != 1 {
		t.Error(p.Answer)
	}
}

func TestRemoveLeavesTheControlPlane(t *testing.T) {
	controlPlane := strings.Replace(node("a1", 4, ""), "labels: {", "labels: {node-role.kubernetes.io/control-plane: '', ", 1)
	p := must(clusterOf(t, controlPlane, node("b1", 4, "")).Remove(t.Context(), plan.RemoveQuery{}))
	if causes(p) != "a1:controlPlane" || p.Remove.Count != 1 {
		t.Error(p.Answer, causes(p))
	}
}

func TestADrainNamesAllTheBlockersOfANode(t *testing.T) {
	cluster := clusterOf(t, node("a1", 4, ""), node("b1", 4, ""), localDisk, budget("web", "minAvailable: 1"),
		pod("bare-1", "a1", 1, "", ""), pod("db-1", "a1", 1, "", claimed), pod("free-1", "a1", 1, "", ""), pod("web-1", "a1", 1, "", ""))
	p := must(cluster.Drain(t.Context(), plan.DrainQuery{Names: []string{"a1"}}))
	if causes(p) != "a1:noController a1:localVolume a1:budget" || len(p.Moves) > 0 {
		t.Error(p.Answer, causes(p))
	}
}

// Without b1 the spread no longer holds the important pod back, and it preempts a pod that has nowhere to go.
func TestRemoveAllowsForPendingPods(t *testing.T) {
	cluster := clusterOf(t, priorities, node("a1", 8, ""), node("b1", 2, ""),
		pod("api-1", "a1", 4, "", important+spread("api")), pod("web-1", "a1", 4, "", ""), pod("api-2", "", 4, "", important+spread("api")))
	p := must(cluster.Remove(t.Context(), plan.RemoveQuery{}))
	if p.OK || causes(p) != "a1:noRoom b1:noRoom" {
		t.Error(p.Answer, causes(p))
	}
}

func TestOwnShapesDifferByTheirDevices(t *testing.T) {
	const devices = `---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: gpus},
  spec: {driver: gpu.example.com, nodeName: a2, pool: {name: a2, generation: 1, resourceSliceCount: 1}, devices: [{name: g0}, {name: g1}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: {devices: {requests: [{name: g, exactly: {deviceClassName: gpu}}]}}}}
`
	cluster := clusterOf(t, node("a1", 4, ""), node("a2", 4, ""), devices,
		deployment("infer", 5, "cpu: 1", "resourceClaims: [{name: g, resourceClaimTemplateName: one}],"))
	p := must(cluster.Add(t.Context(), plan.AddQuery{}))
	if !p.OK || p.Add.Count != 2 {
		t.Error(p.Answer)
	}
}
