package metrics

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/quantity"
)

var podFamilies = []struct {
	name, help string
	amounts    func(*corev1.PodSpec, quantity.SumOptions) corev1.ResourceList
}{
	{name: "kube_pod_resource_limit", amounts: quantity.PodLimits, help: "What each unfinished pod may use at most, for each resource with a limit."},
	{name: "kube_pod_resource_request", amounts: quantity.PodRequests, help: "What each unfinished pod asks of its node, for each resource that it requests."},
}

var labelValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Resources serves /metrics/resources for the unfinished pods that list returns, which must not change.
// It streams the text: gathering a large cluster's series in a registry would double the scheduler's memory.
func Resources(list func(context.Context) []*corev1.Pod, podLevel bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		pods := list(request.Context())
		if len(pods) == 0 {
			return
		}
		out := bufio.NewWriterSize(w, 64<<10)
		options := quantity.SumOptions{PodLevel: podLevel}
		for _, family := range podFamilies {
			fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s gauge\n", family.name, family.help)
			for _, pod := range pods {
				if request.Context().Err() != nil {
					return
				}
				writeSeries(out, family.name, pod, family.amounts(&pod.Spec, options))
			}
		}
		if err := out.Flush(); err != nil {
			panic(http.ErrAbortHandler) // so that half an answer is not taken for the whole
		}
	})
}

func writeSeries(out *bufio.Writer, family string, pod *corev1.Pod, amounts corev1.ResourceList) {
	var priority string
	if pod.Spec.Priority != nil {
		priority = strconv.Itoa(int(*pod.Spec.Priority))
	}
	quote := labelValue.Replace
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if amount := amounts[name]; !amount.IsZero() {
			fmt.Fprintf(out, `%s{namespace="%s",node="%s",pod="%s",priority="%s",resource="%s",scheduler="%s",unit="%s"} %v`+"\n", family,
				quote(pod.Namespace), quote(pod.Spec.NodeName), quote(pod.Name), priority, quote(string(name)), quote(pod.Spec.SchedulerName), unitOf(name), amount.AsApproximateFloat64())
		}
	}
}

func unitOf(name corev1.ResourceName) string {
	switch {
	case name == corev1.ResourceCPU:
		return "cores"
	case name == corev1.ResourceMemory, name == corev1.ResourceStorage, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		return "bytes"
	case strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix):
		return "integer"
	}
	return ""
}
