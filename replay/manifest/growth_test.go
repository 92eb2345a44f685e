package manifest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func allocatedBytes(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// repeat writes a text count times, with each # replaced by the number of the repetition.
func repeat(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func TestReadingIsLinear(t *testing.T) {
	for name, input := range map[string]func(n int) string{
		"nested Lists": func(n int) string {
			return strings.Repeat(`{"apiVersion":"v1","kind":"List","items":[`, n) + podJSON + strings.Repeat("]}", n)
		},
		"nested arrays": func(n int) string { return strings.Repeat("[", n) + podJSON + strings.Repeat("]", n) },
		"claims and volumes": func(n int) string {
			return repeat(n, "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c#}, spec: "+claim+"}\n"+
				"---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: v#}, spec: {capacity: {storage: 1#Gi}, accessModes: [ReadWriteOnce]}}\n")
		},
		"problems of one pod": func(n int) string { return podYAML + "  tolerations: [" + repeat(n, "{operator: x#},") + "]" },
		"containers and replicas": func(n int) string {
			return strings.Replace(workload("Deployment", fmt.Sprint("replicas: ", n)), "{name: main}", repeat(n/10, "{name: c#},"), 1)
		},
	} {
		cost := func(n int) uint64 {
			text := input(n)
			return allocatedBytes(func() {
				_, err := read(text)
				if (err != nil) != strings.HasPrefix(name, "problems") {
					t.Errorf("%s: the error is %v", name, err)
				}
			})
		}
		if small, large := cost(200), cost(2000); large > 15*small {
			t.Errorf("%s: ten times the input allocates %d bytes against %d", name, large, small)
		}
	}
}

func TestWorkloadsThatWouldExhaustMemoryAreRefusedAtOnce(t *testing.T) {
	wide := func(kind, more string) string {
		return strings.Replace(workload(kind, more), "{name: main}", repeat(100, "{name: c#, image: i},"), 1)
	}
	for input, want := range map[string]string{
		wide("Deployment", "replicas: 200000"): "input:1: Deployment default/web: its ReplicaSet default/web-",
		wide("StatefulSet", "replicas: 20000, volumeClaimTemplates: [{metadata: {name: data}, spec: "+claim+"}]"): "input:1: StatefulSet default/web",
		wide("ReplicaSet", "replicas: 1000") + "\n---\n" + wide("StatefulSet", "replicas: 199000"):                "input:3: StatefulSet default/web",
	} {
		var err error
		allocated := allocatedBytes(func() { _, err = read(input) })
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "more than 512 MiB") || allocated > 32<<20 {
			t.Errorf("got %s after allocating %d bytes, want %s", got, allocated, want)
		}
	}
}

func TestPodsThatShareASpecKeepWhatIsTheirOwn(t *testing.T) {
	const rest = "volumes: [{name: data, emptyDir: {}}, {name: other, emptyDir: {}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, " +
		"whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [apps.kubernetes.io/pod-index]}], containers"
	input := workload("StatefulSet", "replicas: 4, volumeClaimTemplates: [{metadata: {name: data}, spec: "+claim+"}]")
	pods := all[*corev1.Pod](mustRead(t, strings.Replace(input, "containers", rest, 1)))
	for i, pod := range pods {
		alone := strings.Replace(input, "replicas: 4", fmt.Sprintf("replicas: 1, ordinals: {start: %d}", i), 1)
		same(t, pod, all[*corev1.Pod](mustRead(t, strings.Replace(alone, "containers", rest, 1)))[0])
	}
	same(t, len(pods), 4)

	_, err := read(strings.Replace(workload("StatefulSet", "replicas: 11"), "name: web", "name: "+strings.Repeat("w", 61), 1))
	same(t, strings.Contains(fmt.Sprint(err), "-10: metadata.labels"), true)
}
