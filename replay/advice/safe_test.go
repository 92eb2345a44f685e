package advice

import (
	"fmt"
	"strings"
	"testing"
)

// The pending pod of these cases selects n1, and n2 is where other pods could go.
const twoNodes = oneNode + `
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}, status: {allocatable: {cpu: 3, pods: 10}}}
---
`

const onN1 = "nodeSelector: {kubernetes.io/hostname: n1}"

func ownedBy(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %[2]s, controller: true}]", kind, name)
}

// podYAML takes more fields for the metadata and the spec.
func podYAML(name, cpu, metadata, spec string) string {
	const format = "{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: a, resources: {requests: {cpu: %s}}}], %s}}\n---\n"
	return fmt.Sprintf(format, name, metadata, cpu, spec)
}

func replica(name, cpu, moreSpec string) string {
	app := name[:1]
	return podYAML(name, cpu, "labels: {app: "+app+"}, "+ownedBy("ReplicaSet", app), "nodeName: n1, "+moreSpec)
}

func budgetYAML(app string, minAvailable int) string {
	const format = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}}\n---\n"
	return fmt.Sprintf(format, app, minAvailable)
}

// adviceCase wants a phrase in the advice. If want is empty, the test's own phrase must be absent.
type adviceCase struct{ name, manifests, want string }

func expectAdvice(t *testing.T, unwanted string, cases []adviceCase) {
	t.Helper()
	for _, c := range cases {
		got := strings.Join(adviceTexts(t, c.manifests), " ")
		if !strings.Contains(got, c.want) || c.want == "" && strings.Contains(got, unwanted) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyAPodThatMayLeaveAndHasSomewhereToGoIsMoved(t *testing.T) {
	cluster := twoNodes + podYAML("pending", "2", "", onN1)
	const protected = `annotations: {karpenter.sh/do-not-disrupt: "true"}, `
	expectAdvice(t, "moved away", []adviceCase{
		{name: "free to go", manifests: cluster + replica("a1", "3", ""), want: "(default/a1 moved away)"},
		{name: "too large for the other node", manifests: cluster + replica("a1", "4", "")},
		{name: "no controller", manifests: cluster + podYAML("a1", "3", "", "nodeName: n1")},
		{name: "protected", manifests: cluster + podYAML("a1", "3", protected+ownedBy("ReplicaSet", "a"), "nodeName: n1")},
		{name: "local data", manifests: cluster + replica("a1", "3", "volumes: [{name: work, emptyDir: {}}]")},
		{name: "no allowance", manifests: cluster + replica("a1", "3", "") + budgetYAML("a", 1)},
		{name: "another can go", manifests: cluster + replica("a1", "2", onN1) + replica("b1", "2", ""), want: "(default/b1 moved away)"},
		{
			name:      "the allowance covers one of two",
			manifests: cluster + replica("a1", "1", "") + replica("a2", "1", "") + replica("b1", "1", "") + replica("c1", "1", onN1) + budgetYAML("a", 1),
			want:      "(default/a1, default/b1 moved away)",
		},
		{name: "room for each, but not for both", manifests: twoNodes + podYAML("pending", "4", "", onN1) + replica("a1", "2", "") + replica("b1", "2", "")},
	})
}

func volumeYAML(name, mode string) string {
	const format = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi}, accessModes: [%s],
 csi: {driver: disks, volumeHandle: %[1]s}, claimRef: {namespace: default, name: %[1]s}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: %[1]s, accessModes: [%[2]s], resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}}
---
`
	return fmt.Sprintf(format, name, mode)
}

func mounting(claim string) string {
	return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]"
}

func TestAdviceForVolumeLimitsAndRestrictions(t *testing.T) {
	const oneSlot = "{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1}, spec: {drivers: [{name: disks, nodeID: n1, allocatable: {count: 1}}]}}\n---\n"
	const disk = "volumes: [{name: data, iscsi: {targetPortal: portal, iqn: iqn.2020-01.com.example, lun: 0}}]"
	holder := twoNodes + replica("a1", "1", mounting("held"))
	expectAdvice(t, "moved away", []adviceCase{
		{
			name:      "no slot is free",
			manifests: holder + oneSlot + volumeYAML("held", "ReadWriteOnce") + volumeYAML("own", "ReadWriteOnce") + podYAML("pending", "1", "", onN1+", "+mounting("own")),
			want:      "With default/a1 moved away it goes to n1.",
		},
		{
			name:      "a disk that one node cannot mount twice",
			manifests: twoNodes + replica("a1", "1", disk) + podYAML("pending", "1", "", onN1+", "+disk),
			want:      "With default/a1 moved away it goes to n1.",
		},
		{
			name:      "the holder's replacement needs the same claim",
			manifests: holder + volumeYAML("held", "ReadWriteOncePod") + podYAML("pending", "1", "", mounting("held")),
		},
	})
}

func TestAdviceForARolloutThatWaitsForItself(t *testing.T) {
	const template = "selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: a}]}}"
	deployment := func(replicas int) string {
		const format = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: w, uid: w}, spec: {replicas: %d, strategy: {rollingUpdate: {maxUnavailable: 0}}, %s}}\n---\n"
		return fmt.Sprintf(format, replicas, template)
	}
	deployed := func(name, hash, spec string) string {
		return podYAML(name, "3", "labels: {app: w, pod-template-hash: "+hash+"}, "+ownedBy("ReplicaSet", "w-"+hash), spec)
	}
	full := twoNodes + deployed("old1", "x", "nodeName: n1") + deployed("old2", "x", "nodeName: n2") + deployed("pending", "z", "")
	daemonSet := func(surge int) string {
		const format = "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: w, uid: w}, spec: {updateStrategy: {rollingUpdate: {maxSurge: %d}}, %s}}\n---\n"
		daemon := func(name, hash, spec string) string {
			return podYAML(name, "3", "labels: {app: w, controller-revision-hash: "+hash+"}, "+ownedBy("DaemonSet", "w"), spec)
		}
		return oneNode + fmt.Sprintf(format, surge, template) + daemon("old", "x", "nodeName: n1") + daemon("pending", "z", "")
	}
	expectAdvice(t, "maxUnavailable", []adviceCase{
		{name: "all replicas run", manifests: full + deployment(2), want: "With maxUnavailable: 1 on the Deployment w (maxUnavailable: 0 keeps"},
		{name: "a replica is missing already", manifests: full + deployment(3) + deployed("old3", "x", "")},
		{name: "one replica", manifests: oneNode + deployed("old1", "x", "nodeName: n1") + deployed("pending", "z", "") + deployment(1), want: "stops its only replica"},
		{name: "a DaemonSet surges", manifests: daemonSet(1), want: "With maxSurge: 0 and maxUnavailable: 1 on the DaemonSet w"},
		{name: "a DaemonSet does not surge", manifests: daemonSet(0)},
	})
}
