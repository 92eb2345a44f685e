package audit

import (
	"slices"

	"github.com/google/cel-go/cel"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/replay/journal"
	"github.com/berth-scheduler/berth/replay/lists"
)

// The variables of a rule.
const (
	podVariable        = "pod"
	nodeVariable       = "node"
	namespaceVariable  = "namespaceObject" // CEL reserves the word namespace
	neighboursVariable = "neighbours"
)

// The fields that code refers to.
const (
	labelsField      = "labels"
	annotationsField = "annotations"
)

// objectType is a type of CEL whose fields are all recorded. docs/reference/audit-rules.md lists them.
type objectType struct {
	*cel.Type
	// kind and variable are zero for a type that is only a part of an object.
	kind     eventlog.Kind
	variable string
	fields   []field
}

// field is one fact of an object. Its getter has the form that the CEL library asks for.
type field struct {
	name    string
	celType *cel.Type
	get     func(object any) any
	// part is where a pod has the field, unless that is its metadata.
	part podPart
	// inSummary says that the summary of a pod has the field too.
	inSummary bool
	// revision is the first rules revision that recorded it, or 0 if all did.
	revision uint32
}

// podPart is a set of a pod's parts besides its metadata.
type podPart uint8

const (
	inSpec podPart = 1 << iota
	inStatus
)

func fieldsIn(part podPart, fields ...field) []field {
	for i := range fields {
		fields[i].part = part
	}
	return fields
}

func fieldOf[Object, Value any](name string, celType *cel.Type, get func(Object) Value) field {
	return field{name: name, celType: celType, get: func(object any) any { return get(object.(Object)) }}
}

func (f field) alsoInSummary() field {
	f.inSummary = true
	return f
}

func (f field) sinceRevision(revision uint32) field {
	f.revision = revision
	return f
}

// field returns nil if the type has none of that name.
func (t *objectType) field(name string) *field {
	i := slices.IndexFunc(t.fields, func(f field) bool { return f.name == name })
	if i < 0 {
		return nil
	}
	return &t.fields[i]
}

func (t *objectType) fieldNames() []string {
	return lists.Map(t.fields, func(f field) string { return f.name })
}

var (
	textMap   = cel.MapType(cel.StringType, cel.StringType)
	textList  = cel.ListType(cel.StringType)
	amountMap = cel.MapType(cel.StringType, cel.DoubleType)

	objectTypes = []*objectType{podType, nodeType, namespaceType, taintType, tolerationType}
)

var metadataFields = []field{
	fieldOf("name", cel.StringType, metav1.Object.GetName).alsoInSummary(),
	fieldOf("uid", cel.StringType, func(o metav1.Object) string { return string(o.GetUID()) }).alsoInSummary(),
	fieldOf(labelsField, textMap, metav1.Object.GetLabels),
	fieldOf(annotationsField, textMap, metav1.Object.GetAnnotations).sinceRevision(2),
	fieldOf("terminating", cel.BoolType, func(o metav1.Object) bool { return o.GetDeletionTimestamp() != nil }).alsoInSummary(),
}

var podMetadataFields = []field{
	fieldOf("namespaceName", cel.StringType, metav1.Object.GetNamespace).alsoInSummary(),
	fieldOf("daemon", cel.BoolType, func(p *corev1.Pod) bool { return controllerOf(p).Kind == "DaemonSet" }),
	fieldOf("mirror", cel.BoolType, func(p *corev1.Pod) bool { return controllerOf(p).Kind == "Node" }),
	fieldOf("ownerKind", cel.StringType, func(p *corev1.Pod) string { return controllerOf(p).Kind }),
	fieldOf("ownerName", cel.StringType, func(p *corev1.Pod) string { return controllerOf(p).Name }),
}

var podSpecFields = fieldsIn(inSpec,
	fieldOf("nodeName", cel.StringType, func(p *corev1.Pod) string { return p.Spec.NodeName }).alsoInSummary(),
	fieldOf("schedulerName", cel.StringType, func(p *corev1.Pod) string { return p.Spec.SchedulerName }).alsoInSummary(),
	fieldOf("priority", cel.IntType, func(p *corev1.Pod) int64 { return int64(ptr.Deref(p.Spec.Priority, 0)) }).alsoInSummary(),
	fieldOf("priorityClassName", cel.StringType, func(p *corev1.Pod) string { return p.Spec.PriorityClassName }),
	fieldOf("runtimeClassName", cel.StringType, func(p *corev1.Pod) string { return ptr.Deref(p.Spec.RuntimeClassName, "") }),
	fieldOf("nodeSelector", textMap, func(p *corev1.Pod) map[string]string { return p.Spec.NodeSelector }),
	fieldOf("tolerations", cel.ListType(tolerationType.Type), func(p *corev1.Pod) []object { return objectsOf(tolerationType, p.Spec.Tolerations) }),
	fieldOf("hostNetwork", cel.BoolType, func(p *corev1.Pod) bool { return p.Spec.HostNetwork }),
	fieldOf("hostUsers", cel.BoolType, func(p *corev1.Pod) bool { return ptr.Deref(p.Spec.HostUsers, true) }).sinceRevision(2),
	fieldOf("hostPath", cel.BoolType, hasHostPath).sinceRevision(2),
	fieldOf("images", textList, imagesOf),
	fieldOf("volumeClaims", textList, journal.VolumeClaims),
	fieldOf("requests", amountMap, func(p *corev1.Pod) map[string]float64 {
		return amounts(quantity.PodRequests(&p.Spec, quantity.SumOptions{PodLevel: true}))
	}),
)

var podStatusFields = fieldsIn(inStatus,
	fieldOf("phase", cel.StringType, func(p *corev1.Pod) string { return string(p.Status.Phase) }),
	fieldOf("qosClass", cel.StringType, func(p *corev1.Pod) string { return string(p.Status.QOSClass) }),
)

var podType = &objectType{
	Type: cel.ObjectType("berth.Pod"), kind: eventlog.KindPod, variable: podVariable,
	fields: slices.Concat(metadataFields, podMetadataFields, podSpecFields, podStatusFields),
}

var nodeType = &objectType{Type: cel.ObjectType("berth.Node"), kind: eventlog.KindNode, variable: nodeVariable, fields: slices.Concat(metadataFields, []field{
	fieldOf("taints", cel.ListType(taintType.Type), func(n *corev1.Node) []object { return objectsOf(taintType, n.Spec.Taints) }),
	fieldOf("unschedulable", cel.BoolType, func(n *corev1.Node) bool { return n.Spec.Unschedulable }),
	fieldOf("ready", cel.BoolType, isReady),
	fieldOf("allocatable", amountMap, func(n *corev1.Node) map[string]float64 { return amounts(n.Status.Allocatable) }),
})}

var namespaceType = &objectType{Type: cel.ObjectType("berth.Namespace"), kind: eventlog.KindNamespace, variable: namespaceVariable, fields: metadataFields}

var taintType = &objectType{Type: cel.ObjectType("berth.Taint"), fields: []field{
	fieldOf("key", cel.StringType, func(t *corev1.Taint) string { return t.Key }),
	fieldOf("value", cel.StringType, func(t *corev1.Taint) string { return t.Value }),
	fieldOf("effect", cel.StringType, func(t *corev1.Taint) string { return string(t.Effect) }),
}}

var tolerationType = &objectType{Type: cel.ObjectType("berth.Toleration"), fields: []field{
	fieldOf("key", cel.StringType, func(t *corev1.Toleration) string { return t.Key }),
	fieldOf("operator", cel.StringType, func(t *corev1.Toleration) string { return string(t.Operator) }),
	fieldOf("value", cel.StringType, func(t *corev1.Toleration) string { return t.Value }),
	fieldOf("effect", cel.StringType, func(t *corev1.Toleration) string { return string(t.Effect) }),
}}

func controllerOf(pod *corev1.Pod) metav1.OwnerReference {
	return ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
}

func hasHostPath(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil })
}

func imagesOf(pod *corev1.Pod) (images []string) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func amounts(resources corev1.ResourceList) map[string]float64 {
	byName := make(map[string]float64, len(resources))
	for name, amount := range resources {
		byName[string(name)] = amount.AsFloat64Slow() // unlike the fast conversion, it makes 700m equal to 0.7
	}
	return byName
}
