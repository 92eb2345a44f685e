package quantity

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

func TestParseIsQuickWhateverTheText(t *testing.T) {
	for text, want := range map[string]string{
		"1e999999999":                             "1e99",
		"-1e999999999":                            "-1e99",
		"1e99999999999999999999":                  "1e99",
		"1.0000000000000000000001E+999999999":     "1e99",
		"1e-999999999":                            "1n",
		"0e999999999":                             "0",
		"0.0e-999999999":                          "0",
		strings.Repeat("9", 1<<20):                "1e99",
		"0." + strings.Repeat("0", 1<<20) + "1Ei": "1n",
		"1." + strings.Repeat("0", 1<<20) + "1":   "1000000001n",
		"5" + strings.Repeat("0", 500) + "e-500":  "5",
		strings.Repeat("0", 500) + "1536Mi":       "1.5Gi",
	} {
		got, err := Parse(text)
		if err != nil || got.Cmp(resource.MustParse(want)) != 0 {
			t.Errorf("%.40s gives %s, %v; want %s", text, &got, err, want)
		}
	}
}

func TestParseAgreesWithTheParserWhereThatIsQuickEnough(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digits := func() string {
		var text strings.Builder
		for range random.IntN(4) {
			text.WriteString(strings.Repeat(fmt.Sprint(random.IntN(2)*random.IntN(10)), 1+random.IntN(2)*random.IntN(150)))
		}
		return text.String()
	}
	for range 3000 {
		suffixes := []string{"", "n", "m", "E", "Ki", "Ei", fmt.Sprint("e", random.IntN(800)-400), fmt.Sprint("e", random.IntN(800)-400)}
		text := []string{"0", "-0"}[random.IntN(2)] + digits() + "." + digits() + suffixes[random.IntN(len(suffixes))]
		got, err := Parse(text)
		if want := Clamp(resource.MustParse(text)); err != nil || got.Cmp(want) != 0 {
			t.Fatalf("%s gives %s, %v; want %s", text, &got, err, &want)
		}
	}
}

func TestShortenJSONRewritesOnlyQuantities(t *testing.T) {
	const document = `{"metadata": {"labels": {"memory": "1e-999999999"}}, "unknown": [{"cpu": "1e999"}], "spec": {
		"volumes": [{"emptyDir": {"sizeLimit": 1e-999999999}}],
		"containers": [{"resources": {"requests": {"cpu": " 1e-999999999", "cpu": "2", "memory": "12345678901234567890e999999999"}}}]}}`
	var pod corev1.Pod
	if err := json.Unmarshal(ShortenJSON([]byte(document), reflect.TypeOf(&pod)), &pod); err != nil {
		t.Fatal(err)
	}
	clamped := ClampAll(&pod)
	requests := clamped.Spec.Containers[0].Resources.Requests
	got := fmt.Sprint(clamped.Labels["memory"], " ", clamped.Spec.Volumes[0].EmptyDir.SizeLimit, " ", requests.Cpu(), " ", requests.Memory())
	if want := "1e-999999999 1e-9 2 1e99"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestClampAllCopiesOnlyAnObjectThatItChanges(t *testing.T) {
	slice := func(memory string) *resourcev1.ResourceSlice {
		capacity := map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": {Value: resource.MustParse(memory)}}
		return &resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{Devices: []resourcev1.Device{{}, {Capacity: capacity}}}}
	}
	if small := slice("80Gi"); ClampAll(small) != small {
		t.Error("an object with no large quantity was copied")
	}
	huge := slice("1e999999999")
	if !reflect.DeepEqual(ClampAll(huge), slice("1e99")) {
		t.Error("the capacity was not clamped")
	}
	if !reflect.DeepEqual(huge, slice("1e999999999")) {
		t.Error("the original was changed")
	}
}

func TestPodRequestsAgreesWithTheHelper(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	list := func() corev1.ResourceList {
		names := []corev1.ResourceName{"cpu", "memory", "hugepages-2Mi", "example.com/gpu"}
		amounts := []string{"0", "100m", "1", "3", "1.5Gi", "1e30"}
		requests := corev1.ResourceList{}
		for range random.IntN(4) {
			requests[names[random.IntN(len(names))]] = resource.MustParse(amounts[random.IntN(len(amounts))])
		}
		return requests
	}
	containers := func() (all []corev1.Container) {
		for range random.IntN(5) {
			container := corev1.Container{Resources: corev1.ResourceRequirements{Requests: list()}}
			if random.IntN(2) == 0 {
				container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
			all = append(all, container)
		}
		return all
	}
	for range 5000 {
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			InitContainers: containers(), Containers: containers(), Overhead: list(), Resources: &corev1.ResourceRequirements{Requests: list()},
		}}
		options := SumOptions{PodLevel: random.IntN(2) == 0, Defaults: list()}
		before := pod.DeepCopy()
		got := PodRequests(&pod.Spec, options)
		if !reflect.DeepEqual(pod, before) {
			t.Fatalf("the pod was changed: %v", before)
		}
		want := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{
			SkipPodLevelResources: !options.PodLevel, NonMissingContainerRequests: options.Defaults,
		})
		if !equality.Semantic.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v, with %v for %v", got, want, options, before)
		}
	}
}
