package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/berth-scheduler/berth/eventlog"
)

// recorded is the form in an Epoch. A gate that it lacks did not exist yet, and is off.
type recorded struct {
	Configuration json.RawMessage `json:"configuration"`
	Gates         Gates           `json:"featureGates"`
}

// Encode gives the form that an Epoch records: JSON that spells out every plugin, argument and
// gate, so that no later default changes its meaning. Extenders' credentials are left out.
func (c *Config) Encode() []byte {
	public := *c
	public.Extenders = withoutCredentials(c.Extenders)
	return mustJSON(recorded{Configuration: public.Effective(), Gates: c.Gates})
}

// Decode reads what Encode wrote into an Epoch, by that Epoch's release.
func Decode(epoch *eventlog.Epoch, catalog Catalog) (*Config, error) {
	const name = "the log's configuration"
	rules, err := RulesOf(epoch)
	if err != nil {
		return nil, err
	}
	var in recorded
	if err := json.Unmarshal(epoch.Config, &in); err != nil {
		return nil, errors.Wrap(err, name)
	}
	r := newResolver(document{name: name, json: in.Configuration}, catalog, rules.Release, in.Gates)
	r.strict = true
	c, err := r.finish(r.readConfiguration())
	if len(r.missing) > 0 {
		return nil, errors.WithHint(
			errors.Newf("the log was written by a custom build of Berth: this program lacks the plugin %s", strings.Join(r.missing, ", ")),
			"read the log with the program that wrote it, or give --config to decide without the plugin")
	}
	if err != nil {
		return nil, err
	}
	// The writer has given the warnings already. Those found now may only be due to the missing credentials.
	c.Warnings = nil
	c.resolveAgain = func(release string) (*Config, error) { return upgradeRecorded(r, catalog, release) }
	return c, nil
}

// printedProfile keeps the used extension points only: the upstream type would
// also write, empty, those that an older kube-scheduler refuses.
type printedProfile struct {
	SchedulerName string                        `json:"schedulerName"`
	Plugins       map[string]configv1.PluginSet `json:"plugins"`
	PluginConfig  []configv1.PluginConfig       `json:"pluginConfig"`

	PercentageOfNodesToScore int32 `json:"percentageOfNodesToScore,omitempty"`
}

// Effective returns, as JSON, a KubeSchedulerConfiguration that leaves nothing to defaults and,
// with the same release and gates, loads to c again. Unlike Encode, it keeps the extenders' credentials.
func (c *Config) Effective() json.RawMessage {
	var out struct {
		configv1.KubeSchedulerConfiguration
		Profiles []printedProfile `json:"profiles"`
	}
	out.KubeSchedulerConfiguration = configv1.KubeSchedulerConfiguration{
		TypeMeta:                 metav1.TypeMeta{APIVersion: apiVersion, Kind: kind},
		LeaderElection:           c.LeaderElection,
		ClientConnection:         c.ClientConnection,
		PodInitialBackoffSeconds: new(int64(c.InitialBackoff / time.Second)),
		PodMaxBackoffSeconds:     new(int64(c.MaxBackoff / time.Second)),
		Extenders:                c.Extenders,
	}
	out.EnableProfiling = &c.EnableProfiling
	out.EnableContentionProfiling = &c.EnableContentionProfiling
	for _, p := range c.Profiles {
		out.Profiles = append(out.Profiles, printedProfile{
			SchedulerName: p.Name, Plugins: p.plugins(), PluginConfig: p.pluginConfig(c.Release, c.Gates),
			PercentageOfNodesToScore: p.PercentageOfNodesToScore,
		})
	}
	return mustJSON(out)
}

func (p *Profile) plugins() map[string]configv1.PluginSet {
	var all configv1.Plugins
	all.QueueSort.Enabled = pluginsNamed(prioritySort)
	for _, w := range p.Score {
		all.Score.Enabled = append(all.Score.Enabled, configv1.Plugin{Name: w.Name, Weight: new(int32(w.Weight))})
	}
	used := map[string]configv1.PluginSet{"multiPoint": inheritNothing()}
	for _, s := range extensionPoints(&all, p) {
		if s.list != nil {
			s.set.Enabled = pluginsNamed(*s.list...)
		}
		if len(s.set.Enabled) > 0 {
			used[s.name] = *s.set
		}
	}
	p.Groups.addTo(used)
	return used
}

func (p *Profile) pluginConfig(release string, gates Gates) []configv1.PluginConfig {
	args := p.Args
	out := []configv1.PluginConfig{
		argsEntry(resourcesFit, args.Fit),
		argsEntry(balancedAllocation, args.Balanced),
		argsEntry(topologySpread, args.Spread),
		argsEntry(interPodAffinity, args.InterPodAffinity),
		argsEntry(volumeBinding, args.VolumeBinding),
	}
	if args.NodeAffinity.AddedAffinity != nil {
		out = append(out, argsEntry(nodeAffinity, args.NodeAffinity))
	}
	// A timeout that could not be read back is left out.
	if !gates.DRASchedulerFilterTimeout {
		args.DynamicResources.FilterTimeout = nil
	}
	if !Reached(release, addedFields["bindingTimeout"]) {
		args.DynamicResources.BindingTimeout = nil
	}
	if args.DynamicResources.FilterTimeout != nil || args.DynamicResources.BindingTimeout != nil {
		out = append(out, argsEntry(dynamicResources, args.DynamicResources))
	}
	if slices.Contains(p.Filter, nodeConditions) || args.NodeConditions != everyCondition {
		out = append(out, argsEntry(nodeConditions, args.NodeConditions))
	}
	if len(args.VolumeLimits.Defaults) > 0 {
		out = append(out, argsEntry(volumeLimits, args.VolumeLimits))
	}
	for _, name := range slices.Sorted(maps.Keys(args.Custom)) {
		out = append(out, argsEntry(name, args.Custom[name]))
	}
	return out
}

func argsEntry(plugin string, args any) configv1.PluginConfig {
	return configv1.PluginConfig{Name: plugin, Args: runtime.RawExtension{Raw: mustJSON(args)}}
}

func pluginsNamed(names ...string) []configv1.Plugin {
	var plugins []configv1.Plugin
	for _, name := range names {
		plugins = append(plugins, configv1.Plugin{Name: name})
	}
	return plugins
}

func inheritNothing() configv1.PluginSet {
	return configv1.PluginSet{Disabled: pluginsNamed(everyPlugin)}
}
