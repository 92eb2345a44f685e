package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth-scheduler/berth/eventlog/text"
)

// podFields are the fields by which a custom kind shows that it makes pods, wherever they are nested.
var podFields = []string{
	"containers", "container", "image", "podTemplate", "podTemplateSpec", "podSpec",
	"replicas", "minReplicas", "replicaCount", "instances", "nodeSets", "parallelism",
}

// podKinds are well-known kinds that make pods, and need not have any of podFields.
var podKinds = map[string][]string{
	"argoproj.io":                  {"Application", "ApplicationSet", "Rollout", "Workflow", "CronWorkflow", "EventBus", "EventSource", "Sensor"},
	"flagger.app":                  {"Canary"},
	"helm.cattle.io":               {"HelmChart"},
	"helm.toolkit.fluxcd.io":       {"HelmRelease"},
	"install.istio.io":             {"IstioOperator"},
	"jaegertracing.io":             {"Jaeger"},
	"kafka.strimzi.io":             {"Kafka", "KafkaConnect", "KafkaNodePool"},
	"kibana.k8s.elastic.co":        {"Kibana"},
	"kubevirt.io":                  {"VirtualMachine", "VirtualMachineInstance"},
	"kustomize.toolkit.fluxcd.io":  {"Kustomization"},
	"mongodbcommunity.mongodb.com": {"MongoDBCommunity"},
	"monitoring.coreos.com":        {"Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"},
	"acid.zalan.do":                {"postgresql"},
	"opentelemetry.io":             {"OpenTelemetryCollector"},
	"rabbitmq.com":                 {"RabbitmqCluster"},
	"serving.kserve.io":            {"InferenceService"},
	"sparkoperator.k8s.io":         {"SparkApplication", "ScheduledSparkApplication"},
	"tekton.dev":                   {"PipelineRun", "TaskRun"},
	"trainer.kubeflow.org":         {"TrainJob"},
}

// These groups, and the kinds with these endings, have podFields without making pods.
var (
	podlessGroups = []string{
		"apiextensions.k8s.io", "autoscaling.k8s.io", "metrics.k8s.io", "cluster.x-k8s.io", "machine.openshift.io",
		"kyverno.io", "gatekeeper.sh", "image.toolkit.fluxcd.io", "tekton.dev",
	}
	podlessEndings = []string{"Template", "Policy", "Runtime", "Class", "Topic"}
)

// decodeOther takes an object of a kind that has no type here.
func (d *document) decodeOther(data []byte) decoded {
	kind := schema.FromAPIVersionAndKind(d.APIVersion, d.Kind).GroupKind()
	skipped := decoded{notes: []string{fmt.Sprintf("skipped %s (%s): Berth has no use for this kind", d.Kind, d.APIVersion)}}
	if kind.Group == kustomizeGroup {
		return decoded{err: notKustomized(d.place(), "it is not read from its folder")}
	}
	if scheme.Scheme.IsGroupRegistered(kind.Group) {
		return skipped
	}
	tree, _ := d.Tree() // It is whole even if a key is repeated.
	meta := tree.Child("metadata")
	e := &entry{
		object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(meta.Child("namespace").Text(), metav1.NamespaceDefault),
			Name:      cmp.Or(meta.Child("name").Text(), meta.Child("generateName").Text()),
		}},
		kind:       d.Kind,
		place:      d.place(),
		fromServer: meta.Child("uid").Text() != "",
	}
	switch {
	case strings.HasPrefix(kind.Group, "keda.") && kind.Kind == "ScaledObject":
		return d.decodeScaledObject(e, data)
	case makesPods(kind, tree):
		return decoded{customWorkload: e}
	}
	return skipped
}

// makesPods would rather say yes in vain, which costs a sentence, than let an answer leave pods out in silence.
func makesPods(kind schema.GroupKind, object text.Field) bool {
	if slices.Contains(podKinds[kind.Group], kind.Kind) {
		return true
	}
	if kind.Group == "template.openshift.io" {
		return hasPodField(object.Child("objects"))
	}
	if endsInAny(kind.Group, podlessGroups) || endsInAny(kind.Kind, podlessEndings) {
		return false
	}
	return hasPodField(object.Child("spec")) || hasPodField(object.Child("template"))
}

func endsInAny(name string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func hasPodField(value text.Field) bool {
	for child := range value.Children() {
		if slices.Contains(podFields, child.Key) || hasPodField(child) {
			return true
		}
	}
	return false
}

// reportCustomWorkloads passes over those whose pods are in the set, as in a dump of a cluster.
func (a *admission) reportCustomWorkloads(workloads []*entry) {
	for _, e := range workloads {
		if !a.hasItsPods(e) {
			a.reportMissing(e, "only the controller of that kind knows which pods it makes")
		}
	}
}
