package config

import (
	"encoding/json"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// givenArgs is one plugin's entry in pluginConfig. The zero value is an absent one.
type givenArgs struct {
	plugin string
	path   *field.Path
	raw    []byte
}

func (r *resolver) args(path *field.Path, in []configv1.PluginConfig) Args {
	var a Args
	given := map[string]givenArgs{}
	for i, entry := range in {
		if _, twice := given[entry.Name]; twice {
			r.failf(path.Index(i).Child("name"), "%q has an earlier entry too", entry.Name)
		}
		g := givenArgs{entry.Name, path.Index(i).Child("args"), entry.Args.Raw}
		given[entry.Name] = g
		if !slices.Contains(takeArgs, entry.Name) {
			r.otherArgs(path.Index(i), g, &a)
		}
	}
	a.Fit = r.fitArgs(given[resourcesFit])
	a.Balanced = r.balancedArgs(given[balancedAllocation])
	a.NodeAffinity = r.nodeAffinityArgs(given[nodeAffinity])
	a.Spread = r.spreadArgs(given[topologySpread])
	a.InterPodAffinity = r.interPodAffinityArgs(given[interPodAffinity])
	a.VolumeBinding = r.volumeBindingArgs(given[volumeBinding])
	a.DynamicResources = r.dynamicResourcesArgs(given[dynamicResources])
	a.NodeConditions = r.nodeConditionsArgs(given[nodeConditions])
	a.VolumeLimits = r.volumeLimitsArgs(given[volumeLimits])
	r.checkPreemptionArgs(given[defaultPreemption])
	return a
}

// takeArgs are the stock plugins that have arguments.
var takeArgs = []string{
	resourcesFit, balancedAllocation, nodeAffinity, topologySpread, interPodAffinity,
	volumeBinding, dynamicResources, nodeConditions, volumeLimits, defaultPreemption,
}

func (r *resolver) otherArgs(path *field.Path, g givenArgs, a *Args) {
	_, exists := r.catalog.find(g.plugin)
	switch {
	case !exists && slices.Contains(removedPlugins, g.plugin):
		r.failf(path, "plugin %q was removed from Kubernetes; %s does its work", g.plugin, volumeLimits)
	case !exists:
		r.noEffect(path, "there is no plugin "+strconv.Quote(g.plugin))
	case isStock(g.plugin):
		r.noEffect(path, g.plugin+" takes no arguments")
	case len(g.raw) > 0:
		if a.Custom == nil {
			a.Custom = map[string]json.RawMessage{}
		}
		a.Custom[g.plugin] = g.raw
	}
}

// decodeArgs lays the given arguments over into. Their apiVersion and kind are checked and dropped.
func (r *resolver) decodeArgs(g givenArgs, into any) {
	if len(g.raw) == 0 {
		return
	}
	s := strict{report: r.report}
	members := s.members(g.path, g.raw)
	for _, meta := range [][2]string{{"apiVersion", apiVersion}, {"kind", g.plugin + "Args"}} {
		var value string
		if raw, ok := members[meta[0]]; ok && s.decode(g.path.Child(meta[0]), raw, &value) && value != "" {
			r.oneOf(g.path.Child(meta[0]), value, meta[1])
		}
		delete(members, meta[0])
	}
	s.decode(g.path, mustJSON(members), into)
}

// mustJSON is for this package's own values, all of which have a JSON form.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
