package config

import (
	"cmp"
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
	var args Args
	byPlugin := map[string]givenArgs{}
	for i, entry := range in {
		if _, twice := byPlugin[entry.Name]; twice {
			r.failf(path.Index(i).Child("name"), "%q has an earlier entry too", entry.Name)
		}
		given := givenArgs{plugin: entry.Name, path: path.Index(i).Child("args"), raw: entry.Args.Raw}
		byPlugin[entry.Name] = given
		if !slices.Contains(pluginsWithArgs, entry.Name) {
			r.otherArgs(path.Index(i), given, &args)
		}
	}
	args.Fit = r.fitArgs(byPlugin[resourcesFit])
	args.Balanced = r.balancedArgs(byPlugin[balancedAllocation])
	args.NodeAffinity = r.nodeAffinityArgs(byPlugin[nodeAffinity])
	args.Spread = r.spreadArgs(byPlugin[topologySpread])
	args.InterPodAffinity = r.interPodAffinityArgs(byPlugin[interPodAffinity])
	args.VolumeBinding = r.volumeBindingArgs(byPlugin[volumeBinding])
	args.DynamicResources = r.dynamicResourcesArgs(byPlugin[dynamicResources])
	args.NodeConditions = r.nodeConditionsArgs(byPlugin[nodeConditions])
	args.VolumeLimits = r.volumeLimitsArgs(byPlugin[volumeLimits])
	r.checkPreemptionArgs(byPlugin[defaultPreemption])
	return args
}

// pluginsWithArgs are the in-tree plugins that have arguments.
var pluginsWithArgs = []string{
	resourcesFit, balancedAllocation, nodeAffinity, topologySpread, interPodAffinity,
	volumeBinding, dynamicResources, nodeConditions, volumeLimits, defaultPreemption,
}

// otherArgs keeps the arguments of a custom plugin, and reports those that no plugin will read.
func (r *resolver) otherArgs(path *field.Path, given givenArgs, args *Args) {
	_, exists := r.catalog.find(given.plugin)
	switch {
	case !exists && slices.Contains(removedPlugins, given.plugin):
		r.failf(path, "plugin %q was removed from Kubernetes; %s does its work", given.plugin, volumeLimits)
	case !exists:
		r.noEffect(path, "there is no plugin "+strconv.Quote(given.plugin))
	case r.catalog.isInTree(given.plugin):
		r.noEffect(path, given.plugin+" takes no arguments")
	case len(given.raw) > 0:
		if args.Custom == nil {
			args.Custom = map[string]json.RawMessage{}
		}
		args.Custom[given.plugin] = given.raw
	}
}

// decodeArgs lays the given arguments over into. Their apiVersion and kind are checked and dropped.
func (r *resolver) decodeArgs(given givenArgs, into any) {
	if len(given.raw) == 0 {
		return
	}
	decoder := strictDecoder{report: r.report}
	members := decoder.members(given.path, given.raw)
	checkAndDrop := func(name, want string) {
		var value string
		if raw, ok := members[name]; ok {
			decoder.decode(given.path.Child(name), raw, &value)
		}
		r.oneOf(given.path.Child(name), cmp.Or(value, want), want)
		delete(members, name)
	}
	checkAndDrop("apiVersion", apiVersion)
	checkAndDrop("kind", given.plugin+"Args")
	decoder.decode(given.path, mustJSON(members), into)
}

// mustJSON is for this package's own values, all of which have a JSON form.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
