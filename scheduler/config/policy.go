package config

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

const policyKind = "Policy"

// policy is the form that Kubernetes dropped in 1.23. A list that is left out means the defaults,
// and an empty list means no plugins.
type policy struct {
	metav1.TypeMeta
	Metadata                       json.RawMessage  `json:"metadata"`
	Predicates                     []predicate      `json:"predicates"`
	Priorities                     []priority       `json:"priorities"`
	Extenders                      []policyExtender `json:"extenders"`
	HardPodAffinitySymmetricWeight int32            `json:"hardPodAffinitySymmetricWeight"`
	AlwaysCheckAllPredicates       bool             `json:"alwaysCheckAllPredicates"`
}

// policyExtender hides two fields of the modern form behind their older types.
type policyExtender struct {
	configv1.Extender
	APIVersion  string          `json:"apiVersion"`
	HTTPTimeout json.RawMessage `json:"httpTimeout"`
}

// translation is a Policy on its way to becoming a profile.
type translation struct {
	*resolver
	getenv  func(string) string
	plugins configv1.Plugins
	args    Args
}

func (r *resolver) applyPolicy(in *configv1.KubeSchedulerConfiguration, getenv func(string) string) {
	r.expectKind(policyKind)
	if r.failed() {
		return
	}
	var p policy
	strictDecoder{report: r.report, anyCase: true}.decode(nil, r.doc.json, &p)
	if r.failed() {
		return
	}
	r.oneOf(field.NewPath("apiVersion"), cmp.Or(p.APIVersion, "v1"), "v1", apiVersion)
	r.inRange(field.NewPath("hardPodAffinitySymmetricWeight"), int64(p.HardPodAffinitySymmetricWeight), 0, 100)
	if p.AlwaysCheckAllPredicates {
		r.noEffect(field.NewPath("alwaysCheckAllPredicates"), "a node reports the first filter that refuses it")
	}
	t := &translation{resolver: r, getenv: getenv}
	// A Policy could not tell 0 from no value.
	t.args.InterPodAffinity.HardPodAffinityWeight = new(cmp.Or(p.HardPodAffinitySymmetricWeight, 1))
	if p.Predicates != nil {
		t.predicates(p.Predicates)
	}
	if p.Priorities != nil {
		t.priorities(p.Priorities)
	}
	in.Profiles[0].Plugins = &t.plugins
	in.Profiles[0].PluginConfig = t.pluginConfig()
	for i, e := range p.Extenders {
		in.Extenders = append(in.Extenders, r.modernExtender(field.NewPath("extenders").Index(i), e))
	}
}

func (t *translation) pluginConfig() []configv1.PluginConfig {
	entries := []configv1.PluginConfig{
		argsEntry(resourcesFit, t.args.Fit),
		argsEntry(nodeAffinity, t.args.NodeAffinity),
		argsEntry(topologySpread, t.args.Spread),
		argsEntry(interPodAffinity, t.args.InterPodAffinity),
		argsEntry(volumeLimits, t.args.VolumeLimits),
	}
	if t.args.NodeConditions != (NodeConditionsArgs{}) {
		entries = append(entries, argsEntry(nodeConditions, t.args.NodeConditions))
	}
	return entries
}

// set lists, in the catalog's order, the chosen plugins that extend a point. A default plugin that
// a Policy has no name for stays on: without DynamicResources, a pod would be bound without its devices.
func (t *translation) set(point Points, chosen map[string]int32) configv1.PluginSet {
	set := inheritNothing()
	for _, p := range t.catalog.all() {
		weight, on := chosen[p.Name]
		hasNoPolicyName := p.Name == dynamicResources || p.Name == declaredFeatures || p.custom
		if !on && p.Default && hasNoPolicyName {
			weight = p.Weight
			on = true
		}
		if on && p.Points&point != 0 && t.gateThatIsOff(p.Name) == "" {
			set.Enabled = append(set.Enabled, configv1.Plugin{Name: p.Name, Weight: &weight})
		}
	}
	return set
}

// isCustom says whether an embedding program has a plugin of that name at the point.
func (t *translation) isCustom(name string, point Points) bool {
	p, _ := t.catalog.find(name)
	return p.custom && p.Points&point != 0
}

func (r *resolver) modernExtender(path *field.Path, old policyExtender) configv1.Extender {
	if old.APIVersion != "" {
		r.noEffect(path.Child("apiVersion"), "it is no part of the extender's URL")
	}
	e := old.Extender
	if len(old.HTTPTimeout) == 0 || string(old.HTTPTimeout) == "null" {
		return e
	}
	path = path.Child("httpTimeout")
	nanoseconds, err := strconv.ParseInt(string(old.HTTPTimeout), 10, 64)
	if err != nil {
		strictDecoder{report: r.report}.decode(path, old.HTTPTimeout, &e.HTTPTimeout)
		return e
	}
	e.HTTPTimeout.Duration = time.Duration(nanoseconds)
	if nanoseconds > 0 && e.HTTPTimeout.Duration < time.Millisecond {
		r.warn(path, "is "+e.HTTPTimeout.Duration.String()+": a Policy counts in nanoseconds")
	}
	return e
}

func (r *resolver) applyProvider(p *configv1.KubeSchedulerProfile, provider string) {
	const autoscaler = "ClusterAutoscalerProvider"
	r.doc.name = "--algorithm-provider"
	r.oneOf(nil, provider, configv1.SchedulerDefaultProviderName, autoscaler)
	if provider == autoscaler {
		p.PluginConfig = append(p.PluginConfig, argsEntry(resourcesFit,
			configv1.NodeResourcesFitArgs{ScoringStrategy: &configv1.ScoringStrategy{Type: configv1.MostAllocated}}))
	}
}
