package cluster

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// The helper sees the whole pod, and Berth only what is recorded of it, so this also finds a status that is wrongly left out.
func TestAResizedPodTakesWhatTheHelperOfTheNewestReleaseSays(t *testing.T) {
	settings, err := config.Default(config.Catalog{}).ForRelease(config.NewestRelease())
	if err != nil {
		t.Fatal(err)
	}
	c := New(projector.New(), config.Rules{Revision: config.Revision, Release: settings.Release}.Behaviours(settings.Gates), false)
	trimmer := trim.NewTrimmer(nil)
	for seed := range uint64(5000) {
		pod := randomResize(rand.New(rand.NewPCG(seed, 0)))
		want := c.sumTwice(pod, true, func(defaults corev1.ResourceList) corev1.ResourceList {
			return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
				UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true, NonMissingContainerRequests: defaults,
			})
		})
		record, err := trimmer.Record(pod)
		if err != nil {
			t.Fatal(err)
		}
		recorded := &corev1.Pod{}
		if err := recorded.Unmarshal(record.Object); err != nil {
			t.Fatal(err)
		}
		got := c.usage(recorded)
		if mayBeResizing(recorded) {
			got = c.usageWhileResizing(recorded)
		}
		if !got.equal(&want) {
			t.Fatalf("seed %d: the pod takes %v, want %v\n%v", seed, got, want, pod)
		}
	}
}

func randomResize(random *rand.Rand) *corev1.Pod {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	list := func() (list corev1.ResourceList) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if oneIn(3) {
				continue
			}
			if list == nil {
				list = corev1.ResourceList{}
			}
			list[name] = *resource.NewQuantity(1+random.Int64N(2), resource.DecimalSI)
		}
		return list
	}
	requests := func() *corev1.ResourceRequirements {
		if oneIn(3) {
			return nil
		}
		return &corev1.ResourceRequirements{Requests: list()}
	}
	pod := &corev1.Pod{}
	for i := range 1 + random.IntN(3) {
		container := corev1.Container{Name: fmt.Sprint("c", i), Resources: corev1.ResourceRequirements{Requests: list()}}
		containers, statuses := &pod.Spec.Containers, &pod.Status.ContainerStatuses
		if i > 0 && oneIn(2) {
			containers, statuses = &pod.Spec.InitContainers, &pod.Status.InitContainerStatuses
			if oneIn(2) {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
		}
		*containers = append(*containers, container)
		if oneIn(2) {
			*statuses = append(*statuses, corev1.ContainerStatus{Name: container.Name, AllocatedResources: list(), Resources: requests()})
		}
	}
	if oneIn(3) {
		pod.Spec.Resources = requests()
	}
	if oneIn(2) {
		pod.Status.Resources = requests()
		pod.Status.AllocatedResources = list()
	}
	if oneIn(4) {
		pod.Spec.Overhead = list()
	}
	if oneIn(4) {
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	}
	return pod
}
