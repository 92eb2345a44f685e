package config

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const (
	apiVersion  = "kubescheduler.config.k8s.io/v1"
	kind        = "KubeSchedulerConfiguration"
	defaultName = "berth"
	builtInName = "the built-in configuration"
	policyKey   = "policy.cfg"
)

// Source says where a configuration comes from. At most one of File, PolicyFile,
// PolicyConfigMap and AlgorithmProvider may be set; with none, Load gives the default.
type Source struct {
	// File is the path of a KubeSchedulerConfiguration.
	File string
	// PolicyFile is the path of a Policy.
	PolicyFile string
	// PolicyConfigMap is the "namespace/name" of a ConfigMap with a Policy under policy.cfg.
	PolicyConfigMap string
	// FetchConfigMap returns the data of PolicyConfigMap.
	FetchConfigMap func() (map[string]string, error)
	// AlgorithmProvider is DefaultProvider or ClusterAutoscalerProvider.
	AlgorithmProvider string

	// Kubernetes is the release whose rules apply, such as "1.36". Without it, they are those of the cluster or the log
	// that the configuration is used with. Until that is known, the configuration is resolved for the oldest release.
	Kubernetes string
	// FeatureGates is a list such as "A=true,B=false".
	FeatureGates string
	// SchedulerName names the one profile of any source but File. The default is "berth".
	SchedulerName string
	// Getenv reads the environment; nil stands for an empty one.
	Getenv func(string) string

	content []byte // if set, File is only its name
}

// Default is the configuration when none is given: one profile, "berth", with the catalog's default set.
// Like a Source that names no release, it is resolved for the oldest.
func Default(catalog Catalog) *Config {
	resolve := func(release string) *Config {
		gates, _ := resolveGates(nil, release)
		return newResolver(document{name: builtInName}, catalog, release, gates).resolve(builtIn(defaultName))
	}
	c := resolve(OldestRelease())
	c.resolveAgain = func(release string) (*Config, error) { return resolve(release), nil }
	return c
}

// Load reads and checks a configuration. An error lists each problem, with its file, line and field.
func Load(src Source, catalog Catalog) (*Config, error) {
	if err := src.checkSingle(); err != nil {
		return nil, err
	}
	asked, err := parseGates(src.FeatureGates)
	if err != nil {
		return nil, err
	}
	release, err := ParseRelease(cmp.Or(src.Kubernetes, OldestRelease()))
	if err != nil {
		return nil, err
	}
	doc, err := src.read()
	if err != nil {
		return nil, err
	}
	resolve := func(release string, strict bool) (*Config, error) {
		gates, warnings := resolveGates(asked, release)
		r := newResolver(*doc, catalog, release, gates)
		r.strict = strict
		r.warnings = warnings
		return r.finish(r.translate(src))
	}
	pinned := src.Kubernetes != ""
	c, err := resolve(release, pinned)
	if err != nil {
		return nil, text.WithSlipHint(err)
	}
	c.Pinned = pinned
	c.resolveAgain = func(release string) (*Config, error) { return resolve(release, false) }
	return c, nil
}

// Parse is Load for a KubeSchedulerConfiguration that is in no file. It opens none, and its errors call the text by name.
func Parse(name, content string, catalog Catalog) (*Config, error) {
	return Load(Source{File: name, content: append([]byte{}, content...)}, catalog)
}

func (s Source) checkSingle() error {
	var given []string
	note := func(flag, value string) {
		if value != "" {
			given = append(given, flag)
		}
	}
	note("--config", s.File)
	note("--policy-config-file", s.PolicyFile)
	note("--policy-configmap", s.PolicyConfigMap)
	note("--algorithm-provider", s.AlgorithmProvider)
	if len(given) > 1 {
		return errors.WithHint(errors.Newf("%s are each a whole configuration", strings.Join(given, " and ")),
			"give one; `berth config` turns a Policy or a provider into a file for --config")
	}
	if s.File != "" && s.SchedulerName != "" {
		return errors.WithHint(errors.New("--config and --scheduler-name both name the scheduler"),
			"set profiles[].schedulerName in the file")
	}
	return nil
}

func (s Source) read() (*document, error) {
	if s.content != nil {
		return parseDocument(s.File, s.content)
	}
	if s.PolicyConfigMap != "" {
		return s.readConfigMap()
	}
	path := cmp.Or(s.File, s.PolicyFile)
	if path == "" {
		return &document{name: builtInName}, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Wrap(err, "reading the configuration")
	}
	return parseDocument(path, data)
}

func (s Source) readConfigMap() (*document, error) {
	name := "ConfigMap " + s.PolicyConfigMap
	if s.FetchConfigMap == nil {
		return nil, errors.Newf("%s: no cluster to read it from", name)
	}
	data, err := s.FetchConfigMap()
	if err != nil {
		return nil, errors.Wrapf(err, "reading %s", name)
	}
	policy, ok := data[policyKey]
	if !ok {
		return nil, errors.Newf("%s has no key %s", name, policyKey)
	}
	return parseDocument(name+", "+policyKey, []byte(policy))
}

// translate brings every kind of source to the one form that resolve reads.
func (r *resolver) translate(src Source) *configv1.KubeSchedulerConfiguration {
	if src.File != "" {
		return r.readConfiguration()
	}
	in := builtIn(cmp.Or(src.SchedulerName, defaultName))
	switch {
	case src.PolicyFile != "" || src.PolicyConfigMap != "":
		r.applyPolicy(in, src.Getenv)
	case src.AlgorithmProvider != "":
		r.applyProvider(&in.Profiles[0], src.AlgorithmProvider)
	}
	return in
}

// builtIn is where every source but a file starts. It raises the client's rate, because kube-scheduler's 50 requests
// a second cannot keep up with the core.
func builtIn(name string) *configv1.KubeSchedulerConfiguration {
	in := &configv1.KubeSchedulerConfiguration{Profiles: []configv1.KubeSchedulerProfile{{SchedulerName: &name}}}
	in.ClientConnection.QPS = 1000
	in.ClientConnection.Burst = 2000
	in.EnableProfiling = new(false)
	return in
}

func (r *resolver) readConfiguration() *configv1.KubeSchedulerConfiguration {
	in := &configv1.KubeSchedulerConfiguration{}
	meta := r.expectKind(kind)
	if r.failed() {
		return in
	}
	if meta.APIVersion != apiVersion {
		r.failf(field.NewPath("apiVersion"), "is %q, and must be %s", meta.APIVersion, apiVersion)
		return in
	}
	strictDecoder{report: r.report}.decode(nil, r.doc.json, in)
	return in
}

func (r *resolver) expectKind(want string) metav1.TypeMeta {
	var meta metav1.TypeMeta
	if err := json.Unmarshal(r.doc.json, &meta); err != nil {
		r.failf(nil, "is not a %s: it must be an object whose apiVersion and kind are strings", want)
		return meta
	}
	// The oldest Policies state no kind.
	if meta.Kind == want || meta.Kind == "" && want == policyKind {
		return meta
	}
	r.failf(field.NewPath("kind"), "is %q, and must be %s", meta.Kind, want)
	switch meta.Kind {
	case policyKind:
		r.hint("give a Policy with --policy-config-file")
	case kind:
		r.hint("give a KubeSchedulerConfiguration with --config")
	case "ConfigMap":
		r.hint("give the file that the ConfigMap holds, not the ConfigMap")
	}
	return meta
}
