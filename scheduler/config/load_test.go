package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

const header = "apiVersion: " + apiVersion + "\nkind: " + kind + "\n"

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func load(t *testing.T, src Source) *Config {
	t.Helper()
	c, err := Load(src, Catalog{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.IgnoreUnexported(Config{}))...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func refuses(t *testing.T, src Source, want string) {
	t.Helper()
	if _, err := Load(src, Catalog{}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func withArgs(plugin, args string) string {
	return "profiles: [{pluginConfig: [{name: " + plugin + ", args: " + args + "}]}]"
}

func withPlugins(plugins string) string { return "profiles: [{plugins: {" + plugins + "}}]" }

func TestDefaults(t *testing.T) {
	own, file := Default(Catalog{}), load(t, Source{File: write(t, header)})
	equal(t, own, load(t, Source{}))
	equal(t, []string{"berth", "berth", "default-scheduler", "kube-scheduler"},
		[]string{own.Profiles[0].Name, own.LeaderElection.ResourceName, file.Profiles[0].Name, file.LeaderElection.ResourceName})
	equal(t, []float32{1000, 50}, []float32{own.ClientConnection.QPS, file.ClientConnection.QPS})
	equal(t, "kube-scheduler", load(t, Source{SchedulerName: "default-scheduler"}).LeaderElection.ResourceName)
	equal(t, nil, file.Warnings)
	file.Profiles[0].Name = "berth"
	equal(t, own.Profiles, file.Profiles)
}

func TestFullFile(t *testing.T) {
	c := load(t, Source{File: "testdata/full.yaml"})
	equal(t, []time.Duration{2 * time.Second, 30 * time.Second, 30 * time.Second, 5 * time.Second},
		[]time.Duration{c.InitialBackoff, c.MaxBackoff, c.Extenders[0].HTTPTimeout.Duration, c.Extenders[1].HTTPTimeout.Duration})
	equal(t, true, c.Extenders[1].Ignorable)
	for _, p := range c.Profiles {
		equal(t, []string{"example.com/licence"}, p.Args.Fit.IgnoredResources)
	}
	equal(t, []configv1.ResourceSpec{{Name: "cpu", Weight: 1}, {Name: "example.com/gpu", Weight: 3}}, c.Profiles[1].Args.Fit.ScoringStrategy.Resources)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	plain, want := read(t, "testdata/full.yaml"), load(t, Source{File: "testdata/full.yaml"})
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := parseDocument("full.yaml", []byte(plain))
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range []string{
		crlf, utf16, "\uFEFF" + plain, "---\n# empty\n---\n" + plain + "---\n",
		"\t" + strings.NewReplacer(",", ",\n\t", "/", `\/`).Replace(string(parsed.json)),
	} {
		equal(t, want, load(t, Source{File: write(t, content)}))
	}
}

func TestRefusals(t *testing.T) {
	const constraint = "{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}"
	for _, tc := range [][2]string{
		{"profiles:\n- schedulerName: a\n  plugin: {}", "c.yaml:5: profiles[0].plugin: unknown field"},
		{"profiles:\n- schedulerName: a\n- schedulerName: [b]", "c.yaml:5: profiles[1].schedulerName: must be a string"},
		{"Profiles: []", "it is spelled profiles"},
		{"profiles: {}", "profiles: must be a list"},
		{"parallelism: 1\nparallelism: 2", `line 4: "parallelism" is already set on line 3`},
		{"profiles: [", "c.yaml: invalid YAML: line 3"},
		{"---\n" + header, "holds 2 YAML documents"},
		{"parallelism: 0", "parallelism: 0 is less than 1"},
		{"parallelism: '4'", "must be a whole number"},
		{"percentageOfNodesToScore: 101", "101 is not in the range 0 to 100"},
		{"podInitialBackoffSeconds: 11", "podMaxBackoffSeconds: 10 is less than"},
		{"podMaxBackoffSeconds: 9999999999999", "is more than"},
		{"clientConnection: {burst: -1}", "clientConnection.burst"},
		{"leaderElection: {leaseDuration: 15}", "leaseDuration: must be a duration"},
		{"leaderElection: {leaseDuration: 10s}", "must be more than renewDeadline"},
		{"leaderElection: {retryPeriod: 9s}", "1.2 times retryPeriod"},
		{"leaderElection: {resourceLock: secrets}", "not one of leases, configmaps, endpoints"},
		{"profiles: [{}, {schedulerName: a}]", "profiles[0].schedulerName: is required"},
		{"profiles: [{schedulerName: a}, {schedulerName: a}]", "earlier profile"},
		{withPlugins("placementScore: {}"), "placementScore: needs Kubernetes 1.36"},
		{withPlugins("filter: {enabled: [{name: Nope}]}"), `filter.enabled[0]: plugin "Nope" does not exist`},
		{withPlugins("filter: {enabled: [{name: EBSLimits}]}"), "was removed"},
		{withPlugins("score: {enabled: [{name: NodePorts}]}"), "does not extend score"},
		{withPlugins("multiPoint: {enabled: [{name: NodePorts}, {name: NodePorts}]}"), "enabled twice"},
		{withPlugins("queueSort: {disabled: [{name: '*'}]}"), "needs the plugin PrioritySort"},
		{withPlugins("multiPoint: {disabled: [{name: DefaultBinder}]}"), "plugins.bind: needs a plugin"},
		{"profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]", "earlier entry"},
		{withArgs(resourcesFit, "[]"), "args: must be an object"},
		{withArgs(resourcesFit, "{kind: NodeAffinityArgs}"), "not one of NodeResourcesFitArgs"},
		{withArgs(resourcesFit, "{scoringStrategy: {}}"), "scoringStrategy.type"},
		{withArgs(resourcesFit, "{scoringStrategy: {type: RequestedToCapacityRatio}}"), "requestedToCapacityRatio: is required"},
		{withArgs(resourcesFit, "{scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{}, {}]}}}"), "shape[1].utilization"},
		{withArgs(resourcesFit, "{scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 101}]}}"), "resources[0].weight"},
		{withArgs(resourcesFit, "{ignoredResourceGroups: [a/b]}"), "is not a group"},
		{withArgs(balancedAllocation, "{resources: [{name: cpu, weight: 2}]}"), "must be 1"},
		{withArgs(balancedAllocation, "{resources: [{name: cpu}, {name: cpu}]}"), "listed twice"},
		{withArgs(interPodAffinity, "{hardPodAffinityWeight: 101}"), "hardPodAffinityWeight"},
		{withArgs(nodeAffinity, "{addedAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: a, operator: Is}]}}]}}"), `"Is"`},
		{withArgs(topologySpread, "{defaultConstraints: ["+constraint+"]}"), "must be List"},
		{withArgs(topologySpread, "{defaultingType: List, defaultConstraints: ["+constraint+", "+constraint+"]}"), "defaultConstraints[1]: repeats"},
		{withArgs(topologySpread, "{defaultingType: List, defaultConstraints: [{labelSelector: {}}]}"), "labelSelector: must be left out"},
		{withArgs(volumeBinding, "{shape: [{}]}"), "StorageCapacityScoring"},
		{withArgs(volumeLimits, "{defaults: {a: -1}}"), "defaults[a]"},
		{withArgs(dynamicResources, "{bindingTimeout: 1s}"), "bindingTimeout: needs Kubernetes 1.35"},
		{withArgs(dynamicResources, "{filterTimeout: -1s}"), "negative"},
		{withArgs(defaultPreemption, "{minCandidateNodesPercentage: 0, minCandidateNodesAbsolute: 0}"), "cannot be 0"},
		{"extenders: [{urlPrefix: 'localhost:80', filterVerb: f}]", "urlPrefix: must be a URL"},
		{"extenders: [{urlPrefix: 'http://a', prioritizeVerb: p}]", "weight: must be positive"},
		{"extenders: [{urlPrefix: 'http://a', bindVerb: b}, {urlPrefix: 'http://b', bindVerb: b}]", "extenders[1].bindVerb"},
		{"extenders: [{managedResources: [{name: cpu}]}]", "not an extended resource"},
		{"extenders: [{managedResources: [{name: a.io/b}]}, {managedResources: [{name: a.io/b}]}]", "managed twice"},
		{"extenders: [{tlsConfig: {keyData: '-----BEGIN'}}]", "keyData: must be base64"},
	} {
		refuses(t, Source{File: write(t, header+tc[0]), Kubernetes: "1.34"}, tc[1])
	}
}

func TestSyntaxHints(t *testing.T) {
	for content, want := range map[string]string{"a:\u00a0b\nc: d": "no-break", "a:\n\tb: c": "tabs", `{"a": "b" "c": 1}`: "JSON"} {
		if _, err := Load(Source{File: write(t, content)}, Catalog{}); !strings.Contains(errors.FlattenHints(err), want) {
			t.Errorf("%q: got %v, want a hint with %q", content, err, want)
		}
	}
}

func TestWrongSources(t *testing.T) {
	refuses(t, Source{File: write(t, "# nothing")}, "c.yaml: is empty")
	refuses(t, Source{File: write(t, "words")}, "is not a KubeSchedulerConfiguration")
	refuses(t, Source{File: write(t, strings.Replace(header, "/v1", "/v1beta3", 1))}, "c.yaml:1: apiVersion")
	refuses(t, Source{File: "testdata/policy.json"}, `policy.json:2: kind: is "Policy"`)
	refuses(t, Source{PolicyFile: "testdata/full.yaml"}, "must be Policy")
	refuses(t, Source{File: "testdata/absent"}, "testdata/absent")
	refuses(t, Source{File: "a", AlgorithmProvider: "b"}, "--config and --algorithm-provider")
	refuses(t, Source{File: "a", SchedulerName: "b"}, "--scheduler-name")
	refuses(t, Source{AlgorithmProvider: "Other"}, `--algorithm-provider: "Other" is not one of`)
	refuses(t, Source{FeatureGates: "DRAAdminAccess"}, `"DRAAdminAccess" is neither`)
	if _, err := Load(Source{}, Catalog{}.Without(defaultBinder)); err == nil {
		t.Error("a default set with no binder was accepted")
	}
}

func TestOneWarningForEachFieldWithNoEffect(t *testing.T) {
	c := load(t, Source{FeatureGates: "Other=true,Other=false", File: write(t, header+`parallelism: 4
percentageOfNodesToScore: 50
delayCacheUntilActive: true
profiles:
- percentageOfNodesToScore: 0
  plugins: {score: {disabled: [{name: Typo}]}}
  pluginConfig:
  - {name: Typo}
  - {name: NodePorts, args: {}}
  - {name: DefaultPreemption, args: {minCandidateNodesAbsolute: 5}}
extenders: [{enableHTTPS: true}]
`)})
	var fields []string
	for _, w := range c.Warnings {
		fields = append(fields, strings.Split(w, ": ")[1])
	}
	equal(t, []string{
		`"Other" has no effect in Berth`, "parallelism", "percentageOfNodesToScore", "delayCacheUntilActive",
		"extenders[0].enableHTTPS", "profiles[0].percentageOfNodesToScore", "profiles[0].plugins.score.disabled[0]",
		"profiles[0].pluginConfig[0]", "profiles[0].pluginConfig[1]", "profiles[0].pluginConfig[2].args.minCandidateNodesAbsolute",
	}, fields)
}

func TestGates(t *testing.T) {
	const list = "DRASchedulerFilterTimeout=false,DefaultPodTopologySpread=false,DynamicResourceAllocation=false,StorageCapacityScoring=true"
	c := load(t, Source{FeatureGates: list})
	p := c.Profiles[0]
	equal(t, list, c.ChangedGates())
	equal(t, false, slices.Contains(slices.Concat(p.PreEnqueue, p.Filter, p.PostFilter, p.PreBind), dynamicResources))
	equal(t, Weighted{selectorSpread, 1}, p.Score[len(p.Score)-1])
	equal(t, configv1.ListDefaulting, p.Args.Spread.DefaultingType)
	equal(t, emptiestFirst(), p.Args.VolumeBinding.Shape)
	equal(t, 0, p.Args.DynamicResources.FilterTimeout.Duration)
}

func TestAPastedSchedulerNameGetsAWarning(t *testing.T) {
	for name, want := range map[string]int{"my-scheduler.v2": 0, "' packer'": 1, "“packer”": 1} {
		c := load(t, Source{File: write(t, header+"profiles:\n- schedulerName: "+name)})
		equal(t, want, len(c.Warnings))
	}
}
