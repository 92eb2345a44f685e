package config

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/berth-scheduler/berth/eventlog"
)

func forRelease(t *testing.T, c *Config, release string) *Config {
	t.Helper()
	other, err := c.ForRelease(release)
	if err != nil {
		t.Fatal(err)
	}
	return other
}

func warns(t *testing.T, c *Config, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(c.Warnings, "\n"), want) {
		t.Errorf("under %s, no warning has %q: %q", c.Release, want, c.Warnings)
	}
}

func TestVersionsAsServersAndKubeletsGiveThem(t *testing.T) {
	for text, want := range map[string]string{"1.36": "1.36", "1.34+": "1.34", "v1.35.2-gke.100": "1.35", "v1.37.0-rc.1+k3s1": "1.37"} {
		release, err := ParseRelease(text)
		equal(t, want, release)
		equal(t, nil, err)
	}
	for text, want := range map[string]string{"v1.4.0": OldestRelease(), "1.33": OldestRelease(), "1.100": NewestRelease(), "2.0": NewestRelease()} {
		equal(t, want, NearestRelease(version.MustParseMajorMinor(text)))
		refuses(t, Source{Kubernetes: text}, "and not those of "+text)
	}
	refuses(t, Source{Kubernetes: "latest"}, `--kubernetes: "latest" is not a Kubernetes version`)
}

func TestEverySourceLoadsUnderEveryRelease(t *testing.T) {
	var allOn, allOff []string
	for _, entry := range new(Gates).table() {
		allOn = append(allOn, entry.name+"=true")
		allOff = append(allOff, entry.name+"=false")
	}
	sources := []Source{
		{}, {File: "testdata/full.yaml"}, {PolicyFile: "testdata/policy.json"}, {AlgorithmProvider: "ClusterAutoscalerProvider"},
		{File: write(t, header+withArgs(resourcesFit, "{scoringStrategy: {type: MostAllocated, requestedToCapacityRatio: {shape: [{}]}}}"))},
		{File: write(t, header+withPlugins("multiPoint: {enabled: [{name: DynamicResources, weight: -1}]}"))},
	}
	for _, gates := range []string{"", "DRASchedulerFilterTimeout=false", strings.Join(allOn, ","), strings.Join(allOff, ",")} {
		for _, src := range sources {
			src.FeatureGates = gates
			following := load(t, src)
			for _, release := range releases {
				src.Kubernetes = release
				pinned := load(t, src)
				roundTrips(t, pinned)
				equal(t, pinned, forRelease(t, following, release), cmpopts.IgnoreFields(Config{}, "Pinned"))
			}
		}
	}
}

func TestDefaultGatesByRelease(t *testing.T) {
	for release, want := range map[string]string{
		"1.35": "NominatedNodeNameForExpectation=true",
		"1.36": "DRAConsumableCapacity=true,DRADeviceBindingConditions=true,DRADeviceTaints=true,DRAExtendedResource=true," +
			"DRAPartitionableDevices=true,InPlacePodLevelResourcesVerticalScaling=true,NodeDeclaredFeatures=true",
		"1.37": "DRADeviceTaintRules=true,DRAFractionalCapacityRange=true,StorageCapacityScoring=true,VolumeLimitScaling=true",
	} {
		c := load(t, Source{Kubernetes: release})
		equal(t, nil, c.Warnings)
		c.Release = releases[slices.Index(releases, release)-1]
		equal(t, want, c.ChangedGates())
	}
}

func TestGatesThatKubeSchedulerWouldRefuse(t *testing.T) {
	for _, tc := range []struct{ release, asked, changed, warning string }{
		{release: "1.35", asked: "InPlacePodVerticalScaling=false", warning: "stays on"},
		{release: "1.37", asked: "NodeDeclaredFeatures=false", warning: "stays on"},
		{release: "1.35", asked: "DynamicResourceAllocation=false", changed: "DynamicResourceAllocation=false", warning: "stay pending"},
		{release: "1.37", asked: "DRADeviceTaints=false", changed: "DRADeviceTaintRules=false,DRADeviceTaints=false", warning: "off too: DRADeviceTaintRules"},
		{release: "1.34", asked: "TaintTolerationComparisonOperators=true", warning: "no effect before Kubernetes 1.35"},
		{release: "1.37", asked: "SidecarContainers=true", warning: "was removed in Kubernetes 1.37"},
		{release: "1.37", asked: "DRAListTypeAttributes=true", warning: "has no effect in Berth"},
	} {
		c := load(t, Source{Kubernetes: tc.release, FeatureGates: tc.asked})
		equal(t, tc.changed, c.ChangedGates())
		warns(t, c, tc.warning)
	}
}

func TestWhatALaterReleaseAdds(t *testing.T) {
	for _, tc := range []struct{ content, refusedBy, acceptedBy, why string }{
		{content: withArgs(dynamicResources, "{bindingTimeout: 5s}"), refusedBy: "1.34", acceptedBy: "1.36", why: "needs Kubernetes 1.35"},
		{content: withArgs(dynamicResources, "{bindingTimeout: 5s}"), refusedBy: "1.35", acceptedBy: "1.36", why: "DRADeviceBindingConditions"},
		{content: withArgs(volumeBinding, "{shape: [{}]}"), refusedBy: "1.36", acceptedBy: "1.37", why: "StorageCapacityScoring"},
		{content: withPlugins("podGroupPostFilter: {}"), refusedBy: "1.36", acceptedBy: "1.37", why: "needs Kubernetes 1.37"},
		{content: withPlugins("preFilter: {enabled: [{name: NodeName}]}"), refusedBy: "1.36", acceptedBy: "1.37", why: "needs Kubernetes 1.37"},
		{content: withPlugins("multiPoint: {enabled: [{name: NodeDeclaredFeatures}]}"), refusedBy: "1.34", acceptedBy: "1.36", why: "needs Kubernetes 1.35"},
	} {
		file := write(t, header+tc.content)
		refuses(t, Source{File: file, Kubernetes: tc.refusedBy}, tc.why)
		equal(t, nil, load(t, Source{File: file, Kubernetes: tc.acceptedBy}).Warnings)

		// A rollback of the API server must not stop a scheduler that follows it.
		rolledBack := forRelease(t, forRelease(t, load(t, Source{File: file}), tc.acceptedBy), tc.refusedBy)
		warns(t, rolledBack, tc.why)
		equal(t, load(t, Source{File: write(t, header), Kubernetes: tc.refusedBy}).Profiles, rolledBack.Profiles)
	}
	refuses(t, Source{File: write(t, header+withArgs(dynamicResources, "{bindingTimeout: 900ms}"))}, "must be at least 1 second")
	equal(t, 10*time.Minute, load(t, Source{Kubernetes: "1.36"}).Profiles[0].Args.DynamicResources.BindingTimeout.Duration)
}

func TestDeclaredFeaturesIsTheLastFilter(t *testing.T) {
	for _, src := range []Source{{}, {PolicyFile: "testdata/policy.json"}} {
		c := load(t, src)
		equal(t, false, slices.Contains(forRelease(t, c, "1.35").Profiles[0].Filter, declaredFeatures))
		filters := forRelease(t, c, "1.36").Profiles[0].Filter
		equal(t, declaredFeatures, filters[len(filters)-1])
	}
	spelledOut := write(t, string(Default(Catalog{}).Effective()))
	warns(t, load(t, Source{File: spelledOut, Kubernetes: "1.36"}), "leaves out NodeDeclaredFeatures")
}

func TestARecordedConfigurationTakesAnotherReleasesDefaults(t *testing.T) {
	anyOrder := cmpopts.SortSlices(func(a, b string) bool { return a < b })
	for _, src := range []Source{{}, {File: "testdata/full.yaml"}, {FeatureGates: "DynamicResourceAllocation=false,PodLevelResources=false"}} {
		c := load(t, src)
		for _, from := range releases {
			recorded, err := Decode(&eventlog.Epoch{Release: from, Config: forRelease(t, c, from).Encode()}, Catalog{})
			if err != nil {
				t.Fatal(err)
			}
			for _, to := range releases {
				equal(t, forRelease(t, c, to).Gates, forRelease(t, recorded, to).Gates)
				equal(t, forRelease(t, c, to).Profiles[0], forRelease(t, recorded, to).Profiles[0], anyOrder)
			}
		}
	}
}

func TestACustomPluginKeepsItsNameWhenKubernetesTakesIt(t *testing.T) {
	equal(t, false, Catalog{}.Taken(declaredFeatures))
	equal(t, true, Catalog{}.Taken(nodePorts))
	catalog := Catalog{}.With(Plugin{Name: "First", Points: PointFilter, Default: true}).With(Plugin{Name: declaredFeatures, Points: PointFilter, Default: true})
	equal(t, true, catalog.Taken(declaredFeatures))
	c, err := Load(Source{File: write(t, header+withArgs(declaredFeatures, "{a: 1}"))}, catalog)
	if err != nil {
		t.Fatal(err)
	}
	for _, release := range releases {
		p := forRelease(t, c, release).Profiles[0]
		equal(t, []string{"First", declaredFeatures}, p.Filter[len(p.Filter)-2:])
		equal(t, `{"a":1}`, string(p.Args.Custom[declaredFeatures]))
	}
	warns(t, forRelease(t, c, "1.36"), "takes the place of")
	if _, err := Decode(&eventlog.Epoch{Config: c.Encode()}, Catalog{}); err == nil || !strings.Contains(err.Error(), "custom build") {
		t.Errorf("the stock program read the custom plugin's log: %v", err)
	}
}
