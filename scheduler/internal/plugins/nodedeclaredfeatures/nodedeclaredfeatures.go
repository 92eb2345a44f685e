// Package nodedeclaredfeatures keeps a pod off the nodes whose kubelet lacks a feature that the pod uses.
//
// Kubernetes has these rules in k8s.io/component-helpers/nodedeclaredfeatures, but only those of one
// release. They are written out here, so that an upgrade of that library changes no logged decision.
package nodedeclaredfeatures

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// Name is the plugin's name in a configuration.
const Name = "NodeDeclaredFeatures"

// The code is negative because evicting pods would not help.
const lacksFeature framework.Code = -1

// feature is a name in a node's status.declaredFeatures.
type feature struct {
	name   string
	usedBy string // the part of a pod that needs it, in words
	needed func(*corev1.PodSpec) bool
}

type plugin struct {
	features []feature
	alpha    bool
}

// New returns the plugin.
func New(settings framework.Settings) (framework.Plugin, error) {
	return plugin{features: featuresOf(&settings.Behaviours), alpha: settings.Behaviours.AlphaDeclaredFeatures}, nil
}

func featuresOf(behaviours *config.Behaviours) []feature {
	if !behaviours.NodeDeclaredFeatures {
		return nil
	}
	features := []feature{
		{name: "RestartAllContainersOnContainerExits", usedBy: "the restart rule RestartAllContainers", needed: inAnyContainer(RestartsAll)},
	}
	if !behaviours.AlphaDeclaredFeatures {
		features = append(features, feature{name: "UserNamespacesHostNetworkSupport", usedBy: "hostNetwork with hostUsers: false", needed: hostNetworkInUserNamespace})
	}
	if behaviours.RequiresBindMountOptionsFeature {
		features = append(features, feature{name: "VolumeBindMountOptions", usedBy: "bindMountOptions", needed: inAnyContainer(HasBindMountOptions)})
	}
	return features
}

func inAnyContainer(uses func(corev1.Container) bool) func(*corev1.PodSpec) bool {
	return func(spec *corev1.PodSpec) bool {
		return slices.ContainsFunc(spec.InitContainers, uses) || slices.ContainsFunc(spec.Containers, uses)
	}
}

// RestartsAll reports whether a container has the restart rule RestartAllContainers.
func RestartsAll(container corev1.Container) bool {
	return slices.ContainsFunc(container.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
		return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
	})
}

// HasBindMountOptions reports whether any of a container's mounts has bindMountOptions.
func HasBindMountOptions(container corev1.Container) bool {
	return slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return len(mount.BindMountOptions) > 0 })
}

func hostNetworkInUserNamespace(spec *corev1.PodSpec) bool {
	return spec.HostNetwork && spec.HostUsers != nil && !*spec.HostUsers
}

// Scope says that the filter reads only the Node object, so a node that declares a new feature wakes the rejected pods.
func (plugin) Scope() framework.Scope { return framework.NodeObject }

func (p plugin) PreFilter(in framework.Input) framework.Filtering {
	var needed []feature
	var names []string
	for _, f := range p.features {
		if f.needed(&in.Pod.Value.Spec) {
			needed = append(needed, f)
			names = append(names, f.name)
		}
	}
	if len(needed) == 0 {
		return framework.Filtering{}
	}
	list := strings.Join(names, ", ")
	reason := "node(s) didn't match Pod's required features"
	if p.alpha {
		// There is only one feature then, so the needed one is the missing one.
		reason = "node declared features check failed - unsatisfied requirements: " + list
	}
	return framework.Filtering{Filter: &filter{needed: needed, reason: reason}, Key: list}
}

type filter struct {
	needed []feature
	reason string
}

func declares(node *cluster.Node, f feature) bool {
	return slices.Contains(node.Object.Status.DeclaredFeatures, f.name)
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	for _, needed := range f.needed {
		if !declares(node, needed) {
			return lacksFeature
		}
	}
	return framework.Pass
}

func (f *filter) Reasons(framework.Code) []string { return []string{f.reason} }

func (f *filter) Explain(node *cluster.Node, _ framework.Code) framework.Detail {
	var names, uses []string
	for _, needed := range f.needed {
		if !declares(node, needed) {
			names = append(names, needed.name)
			uses = append(uses, needed.usedBy)
		}
	}
	missing := strings.Join(names, " and ")
	return framework.Detail{
		Text:   "does not declare " + missing + ", which the pod needs for " + strings.Join(uses, " and "),
		Fix:    "turn on " + missing + " in the node's kubelet, which may need an upgrade",
		Effort: float64(len(names)),
	}
}
