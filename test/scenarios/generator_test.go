package scenarios

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// generator draws objects from so few values that they often meet.
type generator struct {
	*rand.Rand
	nodes  int
	plain  bool // only local plugins have a say, so that rankings are used
	gangs  bool
	serial int
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func uidOf(serial int) types.UID { return types.UID(fmt.Sprint("uid-", serial)) }

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + "-" + name)}
}

func (g *generator) config() *config.Config {
	settings, err := config.Default(config.Catalog{}).ForRelease(pick(g, append(config.Releases(), config.NewestRelease())...))
	if err != nil {
		panic(err)
	}
	settings.Gates.TaintTolerationComparisonOperators = settings.Release != config.OldestRelease() && g.chance(0.8)
	settings.Gates.SchedulerPopFromBackoffQ = g.chance(0.8)
	args := &settings.Profiles[0].Args
	if g.chance(0.3) {
		args.Fit.ScoringStrategy.Type = configv1.MostAllocated
	}
	if g.chance(0.2) {
		args.Spread.DefaultingType = configv1.ListDefaulting
		args.Spread.DefaultConstraints = []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule}}
	}
	return settings
}

func (g *generator) nodeName() string  { return fmt.Sprint("n", g.IntN(g.nodes)) }
func (g *generator) namespace() string { return pick(g, "default", "default", "default", "other") }
func (g *generator) labels() map[string]string {
	return map[string]string{"app": pick(g, "a", "b", "c")}
}
func (g *generator) topologyKey() string {
	return pick(g, corev1.LabelHostname, corev1.LabelTopologyZone)
}
func (g *generator) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: g.labels()}
}

func (g *generator) requests() corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(pick(g, "250m", "1", "1", "3")), corev1.ResourceMemory: resource.MustParse("1Gi")}
}

func (g *generator) node() *corev1.Node {
	node := &corev1.Node{ObjectMeta: meta("", g.nodeName())}
	node.Labels = map[string]string{corev1.LabelHostname: node.Name, "disk": pick(g, "ssd", "hdd")}
	if g.chance(0.9) {
		node.Labels[corev1.LabelTopologyZone] = pick(g, "east", "west", "north")
	}
	node.Status.Allocatable = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(pick(g, "2", "4", "8")), corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods: resource.MustParse(pick(g, "4", "110")),
	}
	node.Spec.Unschedulable = g.chance(0.1)
	for _, key := range []string{"spot", "old"} {
		if g.chance(0.15) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
				Key: key, Value: pick(g, "1", "3"), Effect: pick(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule),
			})
		}
	}
	if g.chance(0.3) {
		node.Status.Images = []corev1.ContainerImage{{Names: []string{"app:latest"}, SizeBytes: pick[int64](g, 500<<20, 900<<20)}}
	}
	if g.chance(0.4) {
		node.Status.DeclaredFeatures = []string{"UserNamespacesHostNetworkSupport"}
	}
	return node
}

func (g *generator) diskTerm() corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "disk", Operator: corev1.NodeSelectorOpIn, Values: []string{pick(g, "ssd", "hdd")}}}}
}

func (g *generator) pod() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace(), Labels: g.labels()}}
	spec := &pod.Spec
	spec.Priority, spec.Affinity = new(pick[int32](g, 0, 0, 10, 100)), &corev1.Affinity{}
	spec.Containers = []corev1.Container{{Name: "c", Image: "app", Resources: corev1.ResourceRequirements{Requests: g.requests()}}}
	switch g.IntN(16) {
	case 0:
		spec.NodeSelector = map[string]string{"disk": "ssd"}
	case 1, 2:
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 7, Preference: g.diskTerm()}}}
	case 3:
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	case 4:
		spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "wait"}}
	case 5:
		spec.PreemptionPolicy = new(corev1.PreemptNever)
	case 6:
		name := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{g.nodeName()}}
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{name}}},
		}}
	case 7:
		spec.HostNetwork = true
		spec.HostUsers = new(false)
	case 8, 9:
		spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: pick(g, corev1.TolerationOpGt, corev1.TolerationOpLt), Value: "2"}}
	case 10:
		spec.Volumes = []corev1.Volume{{Name: "model", VolumeSource: corev1.VolumeSource{Image: &corev1.ImageVolumeSource{Reference: "app"}}}}
	case 11:
		spec.Resources = &corev1.ResourceRequirements{Requests: g.requests()}
	}
	for !g.plain && g.chance(0.45) {
		g.entangle(spec)
	}
	return pod
}

func (g *generator) term() corev1.PodAffinityTerm {
	term := corev1.PodAffinityTerm{TopologyKey: g.topologyKey(), LabelSelector: g.selector()}
	if g.chance(0.25) {
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "red"}}
	}
	return term
}

// entangle makes a pod depend on other pods, or on a claim.
func (g *generator) entangle(spec *corev1.PodSpec) {
	switch g.IntN(6) {
	case 0, 1:
		constraint := corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: g.topologyKey(), LabelSelector: g.selector(), WhenUnsatisfiable: pick(g, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway),
			NodeTaintsPolicy: new(pick(g, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)), MinDomains: new(pick[int32](g, 1, 1, 3)),
		}
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, constraint)
	case 2:
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{g.term()}}
	case 3:
		spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{g.term()}}
	case 4:
		spec.Affinity.PodAffinity = &corev1.PodAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 9, PodAffinityTerm: g.term()}}}
	default:
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: fmt.Sprint("data", g.IntN(3))}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	}
}

func (g *generator) other() eventlog.Object {
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod, corev1.ReadWriteOnce}
	switch n := g.IntN(12); {
	case n == 0 || g.plain:
		return &policyv1.PodDisruptionBudget{
			ObjectMeta: meta("default", "budget"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: g.selector()},
			Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: g.Int32N(2)},
		}
	case n == 1:
		return &corev1.Service{ObjectMeta: meta("default", "service"), Spec: corev1.ServiceSpec{Selector: g.labels()}}
	case n == 2:
		namespace := &corev1.Namespace{ObjectMeta: meta("", g.namespace())}
		namespace.Labels = map[string]string{"team": pick(g, "red", "blue")}
		return namespace
	case n == 9:
		return &storagev1.CSIDriver{ObjectMeta: meta("", diskDriver), Spec: storagev1.CSIDriverSpec{PreventPodSchedulingIfMissing: new(g.chance(0.7))}}
	case n > 9:
		return g.csiNode(g.nodeName())
	case n < 5:
		return &storagev1.StorageClass{
			ObjectMeta: meta("", "disk"), Provisioner: pick(g, "kubernetes.io/no-provisioner", "kubernetes.io/no-provisioner", diskDriver, diskDriver),
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		}
	case n < 7:
		return &corev1.PersistentVolumeClaim{ObjectMeta: meta("default", fmt.Sprint("data", g.IntN(3))), Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("disk"), AccessModes: modes[g.IntN(2):][:1], Resources: corev1.VolumeResourceRequirements{Requests: size},
		}}
	default:
		return &corev1.PersistentVolume{ObjectMeta: meta("", fmt.Sprint("pv", g.IntN(4))), Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
			Spec: corev1.PersistentVolumeSpec{
				StorageClassName: "disk", AccessModes: modes, Capacity: size,
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{g.diskTerm()}}},
			},
		}
	}
}
