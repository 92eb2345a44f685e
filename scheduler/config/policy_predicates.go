package config

import (
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type predicate struct {
	Name     string `json:"name"`
	Order    *int32 `json:"order"`
	Argument struct {
		LabelsPresence  *labelsPresence  `json:"labelsPresence"`
		ServiceAffinity *json.RawMessage `json:"serviceAffinity"`
	} `json:"argument"`
}

type labelsPresence struct {
	Labels   []string `json:"labels"`
	Presence bool     `json:"presence"`
}

var predicatePlugins = map[string][]string{
	"GeneralPredicates":       {resourcesFit, nodePorts, nodeName, nodeAffinity},
	"PodFitsResources":        {resourcesFit},
	"PodFitsHostPorts":        {nodePorts},
	"PodFitsPorts":            {nodePorts},
	"HostName":                {nodeName},
	"MatchNodeSelector":       {nodeAffinity},
	"PodToleratesNodeTaints":  {taintToleration},
	"CheckNodeUnschedulable":  {nodeUnschedulable},
	"NoDiskConflict":          {volumeRestrictions},
	"NoVolumeZoneConflict":    {volumeZone},
	"CheckVolumeBinding":      {volumeBinding},
	"NoVolumeNodeConflict":    {volumeBinding},
	"MaxCSIVolumeCountPred":   {volumeLimits},
	"MaxEBSVolumeCount":       {volumeLimits},
	"MaxGCEPDVolumeCount":     {volumeLimits},
	"MaxAzureDiskVolumeCount": {volumeLimits},
	"MaxCinderVolumeCount":    {volumeLimits},
	"MatchInterPodAffinity":   {interPodAffinity},
	"EvenPodsSpread":          {topologySpread},
	"CheckNodeCondition":      {nodeConditions},
	"CheckNodeMemoryPressure": {nodeConditions},
	"CheckNodeDiskPressure":   {nodeConditions},
	"CheckNodePIDPressure":    {nodeConditions},
}

func (t *translation) predicates(list []predicate) {
	// Taints and cordons are honoured whatever the list says.
	chosen := map[string]int32{nodeUnschedulable: 0, taintToleration: 0}
	for i, p := range list {
		for _, plugin := range t.predicate(field.NewPath("predicates").Index(i), p) {
			chosen[plugin] = 0
		}
	}
	_, checksAffinity := chosen[nodeAffinity]
	if !checksAffinity && t.args.NodeAffinity.AddedAffinity != nil && !t.failed() {
		t.failf(field.NewPath("predicates"), "labelsPresence needs MatchNodeSelector or GeneralPredicates too: one plugin does both")
	}
	t.plugins.PreFilter = t.set(PointPreFilter, chosen)
	t.plugins.Filter = t.set(PointFilter, chosen)
	t.plugins.Reserve = t.set(PointReserve, chosen)
	t.plugins.PreBind = t.set(PointPreBind, chosen)
}

// predicate returns the plugins that p stands for, and sets their arguments.
func (t *translation) predicate(path *field.Path, p predicate) []string {
	if p.Order != nil {
		t.noEffect(path.Child("order"), "filters run in the order of the default profile")
	}
	switch {
	case p.Argument.ServiceAffinity != nil:
		t.failf(path.Child("argument", "serviceAffinity"), "is not supported; give the pods a required podAffinity instead")
	case p.Argument.LabelsPresence != nil:
		t.requireLabels(path.Child("argument", "labelsPresence", "labels"), p.Argument.LabelsPresence)
	case t.isCustom(p.Name, PointFilter):
		return []string{p.Name}
	case predicatePlugins[p.Name] == nil:
		t.failf(path.Child("name"), "there is no predicate %q", p.Name)
	default:
		t.predicateArgs(p.Name)
		return predicatePlugins[p.Name]
	}
	return nil
}

func (t *translation) predicateArgs(name string) {
	switch name {
	case "CheckNodeCondition":
		t.args.NodeConditions.Ready = true
	case "CheckNodeMemoryPressure":
		t.args.NodeConditions.MemoryPressure = true
	case "CheckNodeDiskPressure":
		t.args.NodeConditions.DiskPressure = true
	case "CheckNodePIDPressure":
		t.args.NodeConditions.PIDPressure = true
	case "MaxEBSVolumeCount":
		t.limitVolumes("ebs.csi.aws.com", 39)
	case "MaxGCEPDVolumeCount":
		t.limitVolumes("pd.csi.storage.gke.io", 16)
	case "MaxAzureDiskVolumeCount":
		t.limitVolumes("disk.csi.azure.com", 16)
	case "MaxCinderVolumeCount":
		t.limitVolumes("cinder.csi.openstack.org", 256)
	}
}

func (t *translation) limitVolumes(driver string, limit int32) {
	const variable = "KUBE_MAX_PD_VOLS"
	if t.getenv != nil && t.getenv(variable) != "" {
		value := t.getenv(variable)
		n, err := strconv.ParseInt(value, 10, 32)
		if err == nil && n > 0 {
			limit = int32(n)
		} else {
			t.warnings = appendNew(t.warnings, fmt.Sprintf("%s: has no effect: %q is not a positive number", variable, value))
		}
	}
	if t.args.VolumeLimits.Defaults == nil {
		t.args.VolumeLimits.Defaults = map[string]int32{}
	}
	t.args.VolumeLimits.Defaults[driver] = limit
}

// requireLabels adds to the one term of the profile's own node affinity, so that all labels must hold.
func (t *translation) requireLabels(path *field.Path, given *labelsPresence) {
	operator := corev1.NodeSelectorOpDoesNotExist
	if given.Presence {
		operator = corev1.NodeSelectorOpExists
	}
	for i, label := range given.Labels {
		t.checkName(path.Index(i), label)
		if t.args.NodeAffinity.AddedAffinity == nil {
			t.args.NodeAffinity.AddedAffinity = &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)},
			}
		}
		term := &t.args.NodeAffinity.AddedAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0]
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: label, Operator: operator})
	}
}
