package config

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

func fromConfigMap(policy string) Source {
	return Source{PolicyConfigMap: "ns/name", FetchConfigMap: func() (map[string]string, error) {
		return map[string]string{policyKey: policy}, nil
	}}
}

func TestPolicy(t *testing.T) {
	c := load(t, Source{PolicyFile: "testdata/policy.json"})
	p := c.Profiles[0]
	equal(t, []string{nodeConditions, nodeUnschedulable, nodeName, taintToleration, nodeAffinity, nodePorts, resourcesFit, volumeLimits, dynamicResources}, p.Filter)
	equal(t, []string{dynamicResources}, p.PreBind)
	equal(t, []Weighted{{resourcesFit, 4}, {selectorSpread, 2}}, p.Score)
	equal(t, configv1.MostAllocated, p.Args.Fit.ScoringStrategy.Type)
	equal(t, configv1.ListDefaulting, p.Args.Spread.DefaultingType)
	equal(t, NodeConditionsArgs{DiskPressure: true}, p.Args.NodeConditions)
	equal(t, map[string]int32{"ebs.csi.aws.com": 39, "pd.csi.storage.gke.io": 16}, p.Args.VolumeLimits.Defaults)
	equal(t, []corev1.NodeSelectorRequirement{{Key: "retiring", Operator: corev1.NodeSelectorOpDoesNotExist}},
		p.Args.NodeAffinity.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions)
	equal(t, 10, *p.Args.InterPodAffinity.HardPodAffinityWeight)
	equal(t, 30*time.Second, c.Extenders[0].HTTPTimeout.Duration)
	equal(t, nil, c.Warnings)
	equal(t, c, load(t, fromConfigMap(read(t, "testdata/policy.json"))))
}

func TestPolicyListsAbsentOrEmpty(t *testing.T) {
	usual := Default(Catalog{})
	equal(t, usual, load(t, fromConfigMap("kind: Policy")))
	p := load(t, fromConfigMap("predicates: []")).Profiles[0]
	equal(t, []string{nodeUnschedulable, taintToleration, dynamicResources}, p.Filter)
	equal(t, usual.Profiles[0].Score, p.Score)
	p = load(t, fromConfigMap("priorities: []")).Profiles[0]
	equal(t, usual.Profiles[0].Filter, p.Filter)
	equal(t, nil, p.Score)
}

func TestPolicyRatio(t *testing.T) {
	c := load(t, fromConfigMap("priorities: [{name: Pack, weight: 2, argument: {requestedToCapacityRatioArguments: {shape: [{utilization: 50, score: 5}], resources: [{name: a.io/b}]}}}]"))
	equal(t, &configv1.ScoringStrategy{
		Type:                     configv1.RequestedToCapacityRatio,
		Resources:                []configv1.ResourceSpec{{Name: "a.io/b", Weight: 1}},
		RequestedToCapacityRatio: &configv1.RequestedToCapacityRatioParam{Shape: []configv1.UtilizationShapePoint{{Utilization: 50, Score: 5}}},
	}, c.Profiles[0].Args.Fit.ScoringStrategy)
}

func TestVolumeLimitFromTheEnvironment(t *testing.T) {
	for value, want := range map[string][2]int{"7": {7, 0}, "many": {39, 1}} {
		c := load(t, Source{PolicyFile: "testdata/policy.json", Getenv: func(name string) string {
			return map[string]string{"KUBE_MAX_PD_VOLS": value}[name]
		}})
		equal(t, want, [2]int{int(c.Profiles[0].Args.VolumeLimits.Defaults["ebs.csi.aws.com"]), len(c.Warnings)})
	}
}

func TestPolicyRefusals(t *testing.T) {
	for policy, want := range map[string]string{
		"predicates:\n- name: HostName\n- name: Nope": `ConfigMap ns/name, policy.cfg:3: predicates[1].name: there is no predicate "Nope"`,
		"priorities: [{name: Nope, weight: 1}]":       "there is no priority",
		"priorities: [{name: ImageLocalityPriority}]": "priorities[0].weight",
		"predicate: []":                                                                                     "unknown field",
		"hardPodAffinitySymmetricWeight: 101":                                                               "not in the range",
		"extenders: [{httpTimeout: soon}]":                                                                  "extenders[0].httpTimeout",
		"predicates: [{argument: {serviceAffinity: {}}}]":                                                   "serviceAffinity: is not supported",
		"predicates: [{argument: {labelsPresence: {labels: [a]}}}]":                                         "needs MatchNodeSelector",
		"priorities: [{weight: 1, argument: {labelPreference: {}}}]":                                        "labelPreference: is not supported",
		"priorities: [{weight: 1, argument: {requestedToCapacityRatioArguments: {}}}]":                      "requestedToCapacityRatioArguments.shape",
		"priorities: [{name: LeastRequestedPriority, weight: 1}, {name: MostRequestedPriority, weight: 1}]": "both become the score of NodeResourcesFit",
	} {
		refuses(t, fromConfigMap(policy), want)
	}
	refuses(t, Source{PolicyConfigMap: "ns/name", FetchConfigMap: func() (map[string]string, error) { return nil, nil }}, "has no key policy.cfg")
}

func TestProviders(t *testing.T) {
	want := Default(Catalog{})
	equal(t, want, load(t, Source{AlgorithmProvider: "DefaultProvider"}))
	want.Profiles[0].Args.Fit.ScoringStrategy.Type = configv1.MostAllocated
	equal(t, want, load(t, Source{AlgorithmProvider: "ClusterAutoscalerProvider"}))
}
