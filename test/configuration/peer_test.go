package configuration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

func TestMain(m *testing.M) { cluster.Main(m) }

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

// askPeer has kube-scheduler read a file, write its defaulted form, and exit.
func askPeer(t *testing.T, c *cluster.Cluster, file string) (result process.Result, written string) {
	t.Helper()
	program, err := tools.Find(t.Context(), "kube-scheduler")
	if err != nil {
		t.Fatal(err)
	}
	written = filepath.Join(c.TempDir(), "written.yaml")
	result, err = process.Run(t.Context(), program, "--config", file, "--write-config-to", written,
		"--master", c.Config.Host, "--secure-port=0", "--logging-format=json", "-v=2")
	if err != nil {
		t.Fatal(err)
	}
	return result, written
}

func load(t *testing.T, file string) *config.Config {
	t.Helper()
	c, err := config.Load(config.Source{File: file}, config.Catalog{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestSameDefaultsAsKubeScheduler(t *testing.T) {
	c := cluster.New(t)
	for _, file := range []string{c.WriteFile("empty.yaml", header), "../../scheduler/config/testdata/full.yaml"} {
		want := load(t, file)
		for _, input := range []string{file, c.WriteFile("effective.json", string(want.Effective()))} {
			result, written := askPeer(t, c, input)
			if result.Code != 0 {
				t.Fatalf("kube-scheduler refuses %s: %s", input, result.Stderr)
			}
			if diff := cmp.Diff(want, load(t, written), cmpopts.IgnoreFields(config.Config{}, "Warnings"), cmpopts.IgnoreUnexported(config.Config{})); diff != "" {
				t.Errorf("%s (-Berth +kube-scheduler)\n%s", input, diff)
			}
		}
	}
}

func TestSameVerdictsAsKubeScheduler(t *testing.T) {
	c := cluster.New(t)
	args := func(plugin, args string) string {
		return "profiles: [{pluginConfig: [{name: " + plugin + ", args: " + args + "}]}]"
	}
	for _, body := range []string{
		"Parallelism: 4",
		"metadata: {name: a}",
		"leaderElection: {leaderElect: no, leaseDuration: 1s}",
		"clientConnection: {qps: -1}",
		"profiles: [{schedulerName: ''}]",
		"profiles: [{plugins: {placementScore: {}}}]",
		"profiles: [{plugins: {filter: {disabled: [{name: EBSLimits}]}}}]",
		"profiles: [{plugins: {score: {enabled: [{name: ImageLocality, weight: -1}]}}}]",
		"profiles: [{plugins: {multiPoint: {enabled: [{name: NodePorts}, {name: NodePorts}]}}}]",
		"profiles: [{plugins: {preScore: {enabled: [{name: ImageLocality}]}}}]",
		"extenders: [{managedResources: [{name: a.io/b, ignoredByScheduler: true}]}]",
		args("Unknown", "{a: 1}"),
		args("EBSLimits", "{}"),
		args("NodeResourcesFit", "null"),
		args("NodeResourcesFit", "{scoringStrategy: {}}"),
		args("NodeResourcesFit", "{scoringStrategy: {type: MostAllocated, requestedToCapacityRatio: {shape: [{}]}}}"),
		args("NodeResourcesFit", "{scoringStrategy: {type: MostAllocated, resources: [{name: cpu}, {name: cpu}]}}"),
		args("VolumeBinding", "{shape: []}"),
		args("DynamicResources", "{bindingTimeout: 1s}"),
		args("DynamicResources", "{filterTimeout: 0s}"),
		args("DefaultPreemption", "{minCandidateNodesAbsolute: 0}"),
	} {
		file := c.WriteFile("c.yaml", header+body)
		_, err := config.Load(config.Source{File: file, Kubernetes: "1.34"}, config.Catalog{})
		if result, _ := askPeer(t, c, file); (result.Code == 0) != (err == nil) {
			t.Errorf("%s\nBerth: %v\nkube-scheduler, status %d: %.600s", body, err, result.Code, result.Stderr[max(0, len(result.Stderr)-600):])
		}
	}
}

func TestSamePluginOrderAsKubeScheduler(t *testing.T) {
	c, random := cluster.New(t), rand.New(rand.NewPCG(1, 2))
	usual := config.Default(config.Catalog{}).Profiles[0]
	profiles := []map[string]any{{"schedulerName": "default"}}
	for i := range 200 {
		multi := randomSet(random, append(usual.Filter, "ImageLocality", "DefaultPreemption"))
		multi.Enabled = append(multi.Enabled, configv1.Plugin{Name: "PrioritySort"}, configv1.Plugin{Name: "DefaultBinder"})
		profiles = append(profiles, map[string]any{"schedulerName": fmt.Sprint("p", i), "plugins": map[string]configv1.PluginSet{
			"multiPoint": multi, "filter": randomSet(random, usual.Filter), "score": randomSet(random, usual.PreScore),
		}})
	}
	encoded, err := json.Marshal(profiles)
	if err != nil {
		t.Fatal(err)
	}
	file := c.WriteFile("c.yaml", header+"profiles: "+string(encoded))
	result, _ := askPeer(t, c, file)
	ours, theirs := load(t, file).Profiles, loggedProfiles(t, result.Stderr)
	if len(ours) != len(theirs) {
		t.Fatalf("kube-scheduler logged %d of %d profiles: %.3000s", len(theirs), len(ours), result.Stderr)
	}
	for i := range ours {
		if diff := cmp.Diff(ours[i], theirs[i], cmpopts.IgnoreFields(config.Profile{}, "Name", "Args", "Groups")); diff != "" {
			t.Fatalf("%+v (-Berth +kube-scheduler)\n%s", profiles[i], diff)
		}
	}
}

func randomSet(random *rand.Rand, names []string) (set configv1.PluginSet) {
	for _, i := range random.Perm(len(names))[:random.IntN(5)] {
		set.Enabled = append(set.Enabled, configv1.Plugin{Name: names[i], Weight: ptr.To(random.Int32N(4))})
	}
	for _, i := range random.Perm(len(names))[:random.IntN(4)] {
		set.Disabled = append(set.Disabled, configv1.Plugin{Name: names[i]})
	}
	if random.IntN(6) == 0 {
		set.Disabled = append(set.Disabled, configv1.Plugin{Name: "*"})
	}
	return set
}

// loggedProfiles reads the expanded plugin lists that kube-scheduler logs for each profile at start.
func loggedProfiles(t *testing.T, log string) (profiles []config.Profile) {
	t.Helper()
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "starts to work with those plugins") {
			continue
		}
		var entry struct{ Plugins configv1.Plugins }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		in := entry.Plugins
		p := config.Profile{
			PreEnqueue: names(in.PreEnqueue), PreFilter: names(in.PreFilter), Filter: names(in.Filter), PostFilter: names(in.PostFilter),
			PreScore: names(in.PreScore), Reserve: names(in.Reserve), PreBind: names(in.PreBind), Bind: names(in.Bind), PostBind: names(in.PostBind),
		}
		for _, plugin := range in.Score.Enabled {
			p.Score = append(p.Score, config.Weighted{Name: plugin.Name, Weight: int64(*plugin.Weight)})
		}
		profiles = append(profiles, p)
	}
	return profiles
}

func names(set configv1.PluginSet) (list []string) {
	for _, plugin := range set.Enabled {
		list = append(list, plugin.Name)
	}
	return list
}
