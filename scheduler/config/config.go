package config

import (
	"encoding/json"
	"time"

	basev1 "k8s.io/component-base/config/v1alpha1"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// Config is an effective configuration: defaulted, merged and validated.
type Config struct {
	Profiles                   []Profile
	InitialBackoff, MaxBackoff time.Duration
	// Extenders are in calling order: the ignorable ones come last. HTTPTimeout is never zero.
	Extenders []configv1.Extender
	Gates     Gates
	// Release is the Kubernetes release by which the configuration was defaulted and validated.
	Release string
	// Pinned says that Source.Kubernetes asked for Release. Otherwise the release is that of
	// the cluster or the log that the configuration is used with, and ForRelease adapts to it.
	Pinned bool

	ClientConnection basev1.ClientConnectionConfiguration
	// LeaderElection has every field set, LeaderElect included.
	LeaderElection                             basev1.LeaderElectionConfiguration
	EnableProfiling, EnableContentionProfiling bool

	// Warnings name what the source asked for and Berth does not act on, one line for each.
	Warnings []string

	// resolveAgain resolves the same source under another release.
	resolveAgain func(release string) (*Config, error)
}

// Profile lists the plugins of one scheduler name, for each extension point in running order.
type Profile struct {
	Name                                      string
	PreEnqueue, PreFilter, Filter, PostFilter []string
	PreScore                                  []string
	Score                                     []Weighted
	Reserve, PreBind, Bind, PostBind          []string
	Args                                      Args
	Groups                                    Groups
	// PercentageOfNodesToScore is the share of the nodes that the extenders are asked about first. Zero adapts it to the cluster's size.
	PercentageOfNodesToScore int32
}

// Weighted is a score plugin and the factor of its scores.
type Weighted struct {
	Name   string
	Weight int64
}

// Args holds the arguments of every plugin of a profile, enabled or not.
// A pointer is nil only where that has a meaning, as for AddedAffinity.
type Args struct {
	// Fit ignores the resources that extenders mark ignoredByScheduler.
	Fit              configv1.NodeResourcesFitArgs
	Balanced         configv1.NodeResourcesBalancedAllocationArgs
	NodeAffinity     configv1.NodeAffinityArgs
	Spread           configv1.PodTopologySpreadArgs
	InterPodAffinity configv1.InterPodAffinityArgs
	VolumeBinding    configv1.VolumeBindingArgs
	// DynamicResources has a FilterTimeout of zero for no limit. It has a BindingTimeout only with the gate DRADeviceBindingConditions.
	DynamicResources configv1.DynamicResourcesArgs
	NodeConditions   NodeConditionsArgs
	VolumeLimits     VolumeLimitsArgs
	// Custom has the arguments of an embedding program's plugins, by plugin name.
	// They are written to the log as they are.
	Custom map[string]json.RawMessage
}

// NodeConditionsArgs selects the checks of NodeConditions. A check that is left out is on.
type NodeConditionsArgs struct {
	// Ready refuses a node that is not ready or whose network is unavailable.
	Ready bool `json:"ready"`
	// MemoryPressure keeps BestEffort pods off a node with that condition.
	MemoryPressure bool `json:"memoryPressure"`
	DiskPressure   bool `json:"diskPressure"`
	PIDPressure    bool `json:"pidPressure"`
}

// VolumeLimitsArgs are the arguments of NodeVolumeLimits.
type VolumeLimitsArgs struct {
	// Defaults maps a CSI driver's name to its limit on nodes that state none.
	Defaults map[string]int32 `json:"defaults,omitempty"`
}

// Profile returns the profile for a scheduler name, or nil.
func (c *Config) Profile(name string) *Profile {
	for i := range c.Profiles {
		if c.Profiles[i].Name == name {
			return &c.Profiles[i]
		}
	}
	return nil
}

// ProfileNames returns the scheduler names of all profiles, in order.
func (c *Config) ProfileNames() (names []string) {
	for i := range c.Profiles {
		names = append(names, c.Profiles[i].Name)
	}
	return names
}
