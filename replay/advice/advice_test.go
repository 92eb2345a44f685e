package advice

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/scheduler"
)

const oneNode = `
{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}, status: {allocatable: {cpu: 4, pods: 10}}}
---
`

const takenDevice = oneNode + `
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1},
 spec: {driver: gpu.example.com, nodeName: n1, pool: {name: n1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: held}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}},
 status: {reservedFor: [{resource: pods, name: holder, uid: holder}],
          allocation: {devices: {results: [{request: gpu, driver: gpu.example.com, pool: n1, device: gpu-0}]}}}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: wanted}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: holder, uid: holder}, spec: {nodeName: n1, containers: [{name: a}], resourceClaims: [{name: gpu, resourceClaimName: held}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pending}, spec: {containers: [{name: a}], resourceClaims: [{name: gpu, resourceClaimName: wanted}]}}
`

const volumeOnADeadNode = oneNode + `
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}},
 spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}, status: {allocatable: {cpu: 4, pods: 10}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /disk},
 claimRef: {namespace: default, name: data},
 nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pending}, spec: {containers: [{name: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
`

const largeInitContainer = oneNode + `
{apiVersion: v1, kind: Pod, metadata: {name: pending}, spec: {overhead: {cpu: 250m},
 initContainers: [{name: init, resources: {requests: {cpu: 4250m}}}], containers: [{name: a, resources: {requests: {cpu: 1}}}]}}
`

const onlyTaintedNodesHaveAGPU = oneNode + `
{apiVersion: v1, kind: Node, metadata: {name: n2}, spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}, status: {allocatable: {nvidia.com/gpu: 1, pods: 10}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: pending}, spec: {containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}}]}}
`

func TestAdviceForDevicesVolumesAndRequests(t *testing.T) {
	cases := map[string][]string{
		takenDevice:              {"With one more node like n1 it goes to the new node."},
		volumeOnADeadNode:        {"With n2 back in service it goes to n2."},
		largeInitContainer:       {"With 500m less cpu it goes to n1.", "With 500m more cpu on n1 it goes to n1."},
		onlyTaintedNodesHaveAGPU: {"As a last resort, since it drops an isolation rule: with a toleration for nvidia.com/gpu:NoSchedule it goes to n2."},
	}
	for manifests, want := range cases {
		got := adviceTexts(t, manifests)
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func adviceTexts(t *testing.T, manifests string) (texts []string) {
	t.Helper()
	set, err := manifest.Parse([]string{"-"}, strings.NewReader(manifests))
	check(t, err)
	check(t, set.Admit(nil))
	for _, a := range adviceOn(t, scratchOf(t, set.Objects, scheduler.Options{}), "") {
		texts = append(texts, a.Text)
	}
	return texts
}

// BenchmarkAdvice has 5,000 nodes in three zones, of which one is down, and a pod that is spread over the zones.
func BenchmarkAdvice(b *testing.B) {
	w := &world{pending: newPod(pendingKey.Name, "web", "ReplicaSet", "web-new", size(2500, 1024))}
	w.pending.Spec.TopologySpreadConstraints = spreadOverZones("web")
	for i := range 5000 {
		node := newNode(fmt.Sprint("n", i), fmt.Sprint("zone-", i%3), size(4000, 8192))
		w.nodes = append(w.nodes, node)
		if i%3 == 0 {
			node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule}}
			continue
		}
		for j := range 4 {
			pod := newPod(fmt.Sprint("p", i, "-", j), "web", "ReplicaSet", "web-old", size(300+i%200, 512))
			pod.Spec.NodeName = node.Name
			w.pods = append(w.pods, pod)
		}
	}
	scratch := scratchOf(b, w.objects(), scheduler.Options{})
	for b.Loop() {
		list, err := For(b.Context(), scratch, pendingKey, "")
		if err != nil || len(list) == 0 {
			b.Fatal(list, err)
		}
	}
}
