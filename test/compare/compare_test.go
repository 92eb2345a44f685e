package compare

import (
	"cmp"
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
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	defaultSeeds = "1-10"
	// Any range of this many seeds must reach every rule and feature, as the default seeds must.
	seedsThatReachAll = 50

	dumpedKinds = "namespaces,priorityclasses,nodes,pods,services,pdb,pv,pvc,storageclasses,csinodes,csidrivers,csistoragecapacities," +
		"deviceclasses,resourceslices,resourceclaims"
)

// covered must each show up in kube-scheduler's answers, in every release.
var covered = []string{
	"TaintToleration", "NodeAffinity", "NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality", "PodTopologySpread",
	"InterPodAffinity", "untolerated taint", "node affinity/selector", "free ports", "Insufficient cpu", "Insufficient " + accelerator,
	"Too many pods", "topology spread constraints", "match pod affinity rules", "match pod anti-affinity rules",
	"existing pods anti-affinity rules", "available persistent volumes", "enough free storage", "max volume count",
	"ReadWriteOncePod", "unbound immediate", "cannot allocate all claims", "No preemption victims", "victims: 1", "victims: 2",
}

func TestMain(m *testing.M) {
	_, gates := optionalGates(tools.DefaultRelease())
	cluster.MainWith(m, cluster.Options{APIServerFlags: map[string]string{"feature-gates": gates}})
}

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
	missing := &unreached{texts: slices.Clone(covered), features: featuresOf(tools.DefaultRelease())}
	finished := uint64(0)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			compareOn(t, generate(seed, tools.DefaultRelease()), missing)
			finished++
		})
	}
	t.Logf("compared %d pods on Kubernetes %s", finished*probesPerSeed, tools.DefaultRelease())
	if finished >= seedsThatReachAll || (seeds == defaultSeeds && finished == last-first+1) {
		for _, text := range missing.texts {
			t.Errorf("no answer of kube-scheduler involved %q", text)
		}
		for _, f := range missing.features {
			t.Errorf("no answer of kube-scheduler depended on %s", f.name)
		}
	}
}

// unreached is what no answer has involved so far.
type unreached struct {
	texts    []string
	features []feature
}

// note strikes out what an answer of kube-scheduler involved. changedBy says whether an edit would change that answer.
func (u *unreached) note(a answer, changedBy func(edit func(runtime.Object)) bool) {
	shown := fmt.Sprintln(slices.Collect(maps.Keys(a.Scores)), a.Message, "victims:", len(a.Victims))
	u.texts = slices.DeleteFunc(u.texts, func(text string) bool { return strings.Contains(shown, text) })
	u.features = slices.DeleteFunc(u.features, func(f feature) bool {
		if f.erase == nil {
			return strings.Contains(shown, f.shows)
		}
		return changedBy(f.erase)
	})
}

// compareOn tries each probe on both schedulers.
func compareOn(t *testing.T, s *scenario, missing *unreached) {
	c := cluster.New(t)
	c.Create(s.objects...)
	kinds := dumpedKinds
	if config.Reached(s.release, "1.37") {
		kinds += ",devicetaintrules"
	}
	manifests := c.WriteFile("cluster.json", c.Kubectl("get", "--all-namespaces", "--output=json", kinds))
	configuration, err := cluster.SchedulerConfig(s.profile, "")
	check(t, err)
	source := config.Source{File: c.WriteFile("config.yaml", configuration), Kubernetes: s.release, FeatureGates: s.gates}
	berth := loadBerth(t, source, manifests)
	peer := startPeer(t, c, s)

	for _, probe := range s.probes {
		want, admitted := peer.ask(probe)
		podFile := writePod(t, c, admitted)
		differsAfter := func(edit func(runtime.Object)) bool { return difference(want, berth.ask(podFile, edit)) != "" }
		diff := difference(want, berth.ask(podFile, nil))
		switch {
		case diff == "":
			missing.note(want, differsAfter)
		case len(want.Victims) > 0 && config.Reached(s.release, "1.37") && !inEveryBudgetOrder(differsAfter):
			t.Logf("the victims of %s depend on the order of the budgets", probe.Name)
		default:
			t.Errorf("berth fit --kubernetes %s --feature-gates=%s --config %s --from %s -f %s\n(-kube-scheduler +berth)\n%s",
				s.release, s.gates, source.File, manifests, podFile, diff)
		}
	}
}

func difference(theirs, ours answer) string {
	theirs.Message = sameAllocatorError(withoutNoise(theirs.Message, ours.Message))
	ours.Message = sameAllocatorError(ours.Message)
	return gocmp.Diff(theirs, ours, cmpopts.EquateEmpty())
}

// inEveryBudgetOrder reports whether holds is true however the budgets of the apps are placed before and after the one
// that overlaps them. kube-scheduler takes budgets in the order of a map, and Berth by name, so the edits rename them.
func inEveryBudgetOrder(holds func(edit func(runtime.Object)) bool) bool {
	for before := range 1 << len(apps) {
		rename := editing(func(budget *policyv1.PodDisruptionBudget) {
			app := slices.Index(apps, budget.Name)
			switch {
			case app < 0:
			case before&(1<<app) != 0:
				budget.Name = "a-" + budget.Name
			default:
				budget.Name = "z-" + budget.Name
			}
		})
		if !holds(rename) {
			return false
		}
	}
	return true
}

func writePod(t *testing.T, c *cluster.Cluster, pod *corev1.Pod) string {
	t.Helper()
	pod.APIVersion, pod.Kind, pod.ManagedFields = "v1", "Pod", nil
	text, err := yaml.Marshal(pod)
	check(t, err)
	return c.WriteFile(pod.Name+".yaml", string(text))
}

// withoutNoise drops the two phrases that Berth does not copy. In place of a closing "not found" it may say anything.
func withoutNoise(theirs, ours string) string {
	theirs = strings.Replace(theirs, "no new claims to deallocate, ", "", 1)
	if stem, noisy := strings.CutSuffix(theirs, ". not found"); noisy && strings.HasPrefix(ours, stem+".") {
		return ours
	}
	return theirs
}

var (
	allocatorStep   = regexp.MustCompile(`\[?running (?:"DynamicResources" filter plugin|PreFilter plugin "DynamicResources")`)
	allocatorDevice = regexp.MustCompile(`(allocator: .*? device ).*`)
)

// sameAllocatorError drops the step that reports the error, a difference that docs/reference/differences.md lists. It also cuts the
// text at the device, which for kube-scheduler is on whichever node it filtered first, and after which preemption lists other nodes' errors.
func sameAllocatorError(message string) string {
	return allocatorDevice.ReplaceAllString(allocatorStep.ReplaceAllString(message, "allocator"), "$1")
}
