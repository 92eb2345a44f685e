package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

const (
	defaultSeeds = "1-10"
	dumpedKinds  = "namespaces,priorityclasses,nodes,pods,services,pdb,pv,pvc,storageclasses,csinodes,csidrivers,csistoragecapacities," +
		"deviceclasses,resourceslices,resourceclaims"
)

// covered must each show up in kube-scheduler's answers on the default seeds, or the generator has lost its teeth.
var covered = []string{
	"TaintToleration", "NodeAffinity", "NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality", "PodTopologySpread",
	"InterPodAffinity", "untolerated taint", "node affinity/selector", "free ports", "Insufficient cpu", "Insufficient " + accelerator,
	"Too many pods", "topology spread constraints", "match pod affinity rules", "match pod anti-affinity rules",
	"existing pods anti-affinity rules", "available persistent volumes", "enough free storage", "max volume count",
	"ReadWriteOncePod", "unbound immediate", "cannot allocate all claims", "No preemption victims", "victims: 1", "victims: 2",
}

func TestMain(m *testing.M) { cluster.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answer is what a scheduler makes of one pod.
type answer struct {
	Feasible []string
	// Scores maps "NODE PLUGIN" to each weighted score that is not zero. There are none with fewer than two feasible nodes.
	Scores        map[string]int
	Message       string
	NominatedNode string
	Victims       []string
}

func TestAnswersAreKubeSchedulers(t *testing.T) {
	seeds := cmp.Or(os.Getenv("BERTH_COMPARE_SEEDS"), defaultSeeds)
	low, high, _ := strings.Cut(seeds, "-")
	first, err1 := strconv.ParseUint(low, 10, 63)
	last, err2 := strconv.ParseUint(cmp.Or(high, low), 10, 63)
	if err1 != nil || err2 != nil || last < first {
		t.Fatalf("BERTH_COMPARE_SEEDS=%s is neither a seed nor a range such as 100-400", seeds)
	}
	var seen strings.Builder
	finished := uint64(0)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			for _, a := range compareOn(t, generate(seed)) {
				fmt.Fprintln(&seen, slices.Collect(maps.Keys(a.Scores)), a.Message, "victims:", len(a.Victims))
			}
			finished++
		})
	}
	if seeds == defaultSeeds && finished == last-first+1 {
		for _, rule := range covered {
			if !strings.Contains(seen.String(), rule) {
				t.Errorf("no answer of kube-scheduler involved %q", rule)
			}
		}
	}
}

// compareOn tries each probe on both schedulers, and returns kube-scheduler's answers.
func compareOn(t *testing.T, s *scenario) []answer {
	c := cluster.New(t)
	c.Create(s.objects...)
	manifests := c.WriteFile("cluster.json", c.Kubectl("get", "--all-namespaces", "--output=json", dumpedKinds))
	config, err := cluster.SchedulerConfig(s.profile, "")
	check(t, err)
	configFile := c.WriteFile("config.yaml", config)
	peer := startPeer(t, c, s.profile)

	var answers []answer
	for _, probe := range s.probes {
		want, admitted := peer.ask(probe)
		answers = append(answers, want)
		args := []string{"fit", "--kubernetes", c.Release, "--from", manifests, "--config", configFile, "-f", writePod(t, c, admitted)}
		got := askBerth(t, args)
		want.Message, got.Message = sameAllocatorError(withoutNoise(want.Message, got.Message)), sameAllocatorError(got.Message)
		if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("berth %s\n(-kube-scheduler +berth)\n%s", strings.Join(args, " "), diff)
		}
	}
	return answers
}

func writePod(t *testing.T, c *cluster.Cluster, pod *corev1.Pod) string {
	t.Helper()
	pod.APIVersion, pod.Kind, pod.ManagedFields = "v1", "Pod", nil
	text, err := yaml.Marshal(pod)
	check(t, err)
	return c.WriteFile(pod.Name+".yaml", string(text))
}

func askBerth(t *testing.T, args []string) answer {
	t.Helper()
	result, err := process.Run(t.Context(), cluster.Build(t, "./cmd/berth"), append(args, "-o", "json")...)
	check(t, err)
	var fit struct {
		Message, NominatedNode string
		Victims                []string
		Nodes                  []struct {
			Name     string
			Feasible bool
			Scores   map[string]int
		}
	}
	if err := json.Unmarshal([]byte(result.Stdout), &fit); err != nil {
		t.Fatalf("berth %s: %v\n%s", strings.Join(args, " "), err, result.Stderr)
	}
	got := answer{Scores: map[string]int{}, Message: fit.Message, NominatedNode: fit.NominatedNode, Victims: fit.Victims}
	for _, node := range fit.Nodes {
		if node.Feasible {
			got.Feasible = append(got.Feasible, node.Name)
		}
		for plugin, score := range node.Scores {
			if score != 0 {
				got.Scores[node.Name+" "+plugin] = score
			}
		}
	}
	if len(got.Feasible) < 2 {
		clear(got.Scores)
	}
	slices.Sort(got.Feasible)
	slices.Sort(got.Victims)
	return got
}

// withoutNoise drops the two phrases that Berth does not copy. In place of a closing "not found" it may say anything.
func withoutNoise(theirs, ours string) string {
	theirs = strings.Replace(theirs, "no new claims to deallocate, ", "", 1)
	if stem, noisy := strings.CutSuffix(theirs, ". not found"); noisy && strings.HasPrefix(ours, stem+".") {
		return ours
	}
	return theirs
}

var allocatorError = regexp.MustCompile(`^running (?:"DynamicResources" filter plugin|PreFilter plugin "DynamicResources"): (.* device )\S+`)

// sameAllocatorError drops the step that reports the error, a difference that docs/devices.md lists,
// and the device, which for kube-scheduler is on whichever node it happened to filter first.
func sameAllocatorError(message string) string { return allocatorError.ReplaceAllString(message, "$1") }
