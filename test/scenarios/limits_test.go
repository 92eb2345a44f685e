package scenarios

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

func requireNodeLabels(spec *corev1.PodSpec, requirements, values int) {
	requirement := corev1.NodeSelectorRequirement{Key: "k", Operator: corev1.NodeSelectorOpNotIn, Values: slices.Repeat([]string{"v"}, values)}
	term := corev1.NodeSelectorTerm{MatchExpressions: slices.Repeat([]corev1.NodeSelectorRequirement{requirement}, requirements)}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
	}}
}

func selectorWith(values int) *metav1.LabelSelector {
	requirement := metav1.LabelSelectorRequirement{Key: "k", Operator: metav1.LabelSelectorOpIn, Values: slices.Repeat([]string{"v"}, values)}
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}}
}

func shunPods(spec *corev1.PodSpec, terms, values int) {
	term := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selectorWith(values)}
	spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: slices.Repeat([]corev1.PodAffinityTerm{term}, terms),
	}}
}

// growers give a pod so many of what each limit counts.
var growers = map[string]func(spec *corev1.PodSpec, count int){
	"nodeRequirements":  func(spec *corev1.PodSpec, count int) { requireNodeLabels(spec, count, 1) },
	"nodeValues":        func(spec *corev1.PodSpec, count int) { requireNodeLabels(spec, 1, count) },
	"podAffinityTerms":  func(spec *corev1.PodSpec, count int) { shunPods(spec, count, 1) },
	"podAffinityValues": func(spec *corev1.PodSpec, count int) { shunPods(spec, 1, count) },
	"crossNamespaceTerms": func(spec *corev1.PodSpec, count int) {
		shunPods(spec, count, 1)
		for i := range count {
			spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[i].Namespaces = []string{"other"}
		}
	},
	"spreadValues": func(spec *corev1.PodSpec, count int) {
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelHostname, LabelSelector: selectorWith(count), WhenUnsatisfiable: corev1.DoNotSchedule},
		}
	},
	"tolerations": func(spec *corev1.PodSpec, count int) { spec.Tolerations = make([]corev1.Toleration, count) },
	"volumes": func(spec *corev1.PodSpec, count int) {
		spec.Volumes = slices.Repeat([]corev1.Volume{{VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "d"}}}}, count)
	},
	"resourceClaims": func(spec *corev1.PodSpec, count int) {
		spec.ResourceClaims = slices.Repeat([]corev1.PodResourceClaim{{Name: "unneeded", ResourceClaimTemplateName: new("t")}}, count)
	},
	"resourceNames": func(spec *corev1.PodSpec, count int) {
		for requests := spec.Containers[0].Resources.Requests; len(requests) < count; {
			requests[corev1.ResourceName(fmt.Sprint("example.com/r", len(requests)))] = resource.MustParse("1")
		}
	},
}

// documentedLimit reads a limit off the manual's table.
func documentedLimit(t *testing.T, name string) (most int) {
	page, err := os.ReadFile("../../docs/reference/limits.md")
	must(t, err)
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) == 5 && strings.Trim(cells[1], " `") == name {
			_, err := fmt.Sscan(strings.ReplaceAll(cells[3], ",", ""), &most)
			must(t, err)
			return most
		}
	}
	t.Fatalf("the manual lacks the limit %s", name)
	return 0
}

func TestAPodPastALimitNamesIt(t *testing.T) {
	for _, name := range scheduler.LimitNames() {
		t.Run(name, func(t *testing.T) {
			most := documentedLimit(t, name)
			w := uniformWorld(t, 2)
			try := func(count int) scheduler.Step {
				pod := sizedPod(fmt.Sprint("p", count), 100, 100)
				pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "unneeded"}}
				growers[name](&pod.Spec, count)
				w.Put(pod)
				step, _ := w.next()
				w.CarryOut(w.Emit(step.Decision))
				return step
			}
			if step := try(most); step.Limit != "" || step.Decision.Refusal != 0 || step.Decision.Action == eventlog.ActionError {
				t.Errorf("at the limit: %s", describe(step.Decision))
			}

			step := try(most + 1)
			d := step.Decision
			if step.Limit != name || d.Refusal != eventlog.RefusalTooLarge || !strings.HasSuffix(d.Message, fmt.Sprintf("limit %s is %d", name, most)) {
				t.Errorf("past the limit %q: %s", step.Limit, describe(d))
			}
			w.check(t)

			w.Emit(&eventlog.Epoch{Identity: "old", Rules: 1, Mode: eventlog.ModeSimulated, Config: w.Core().Config().Encode()})
			old, _, err := w.Core().Decide(d.Pod.Key, nil)
			must(t, err)
			if old.Refusal != 0 || old.Message == d.Message {
				t.Errorf("revision 1 had no limits, and gives %s", describe(old))
			}
		})
	}
}
