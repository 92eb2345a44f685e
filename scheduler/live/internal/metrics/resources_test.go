package metrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// podWithSidecars has that many sidecars, each with a resource of its own and followed by a plain init container.
func podWithSidecars(count int) *corev1.Pod {
	container := func(name corev1.ResourceName, request, limit string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{name: resource.MustParse(request), corev1.ResourceCPU: resource.MustParse(request)},
			Limits:   corev1.ResourceList{name: resource.MustParse(limit), corev1.ResourceCPU: resource.MustParse(limit)},
		}}
	}
	pod := &corev1.Pod{}
	for i := range count {
		name := corev1.ResourceName(fmt.Sprint("example.com/r", i))
		sidecar := container(name, "1", "2")
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, sidecar, container(name, "3", "7"))
	}
	pod.Spec.Containers = []corev1.Container{container(corev1.ResourceMemory, "4", "5")}
	return pod
}

func scrape(t *testing.T, pod *corev1.Pod, podLevel bool) string {
	recorder := httptest.NewRecorder()
	list := func(context.Context) []*corev1.Pod { return []*corev1.Pod{pod} }
	Resources(list, podLevel).ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	return recorder.Body.String()
}

func TestResourcesAreSummedAsKubernetesSumsThem(t *testing.T) {
	pod := podWithSidecars(3)
	pod.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceEphemeralStorage: resource.MustParse("9")}
	pod.Spec.Resources = &corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("50")},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("60")},
	}
	for _, podLevel := range []bool{false, true} {
		text := scrape(t, pod, podLevel)
		options := resourcehelper.PodResourcesOptions{SkipPodLevelResources: !podLevel}
		for family, want := range map[string]corev1.ResourceList{
			"kube_pod_resource_limit":   resourcehelper.PodLimits(pod, options),
			"kube_pod_resource_request": resourcehelper.PodRequests(pod, options),
		} {
			if got := strings.Count(text, family+"{"); got != len(want) {
				t.Errorf("%s has %d series, want %d", family, got, len(want))
			}
			for name, amount := range want {
				series := fmt.Sprintf(`%s{namespace="",node="",pod="",priority="",resource="%s",scheduler="",unit="%s"} %d`+"\n",
					family, name, unitOf(name), amount.Value())
				if !strings.Contains(text, series) {
					t.Errorf("%sis not in\n%s", series, text)
				}
			}
		}
	}
}

func TestAScrapeIsLinearInAPodsSidecars(t *testing.T) {
	allocated := func(sidecars int) uint64 {
		pod := podWithSidecars(sidecars)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		scrape(t, pod, true)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(100), allocated(1000); many > 20*few {
		t.Errorf("100 sidecars allocate %d bytes, and 1,000 allocate %d", few, many)
	}
}
