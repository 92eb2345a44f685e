package simulate

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/manifest"
)

// Templates has the untrimmed templates of a cluster's workloads, which a live cluster or a dump has and a log lacks.
// They serve only to tell whether an update starts a rollout.
type Templates map[Workload]*corev1.PodTemplateSpec

// TemplatesOf collects them from objects.
func TemplatesOf(objects []eventlog.Object) Templates {
	t := Templates{}
	for _, object := range objects {
		template := templateOf(object)
		if template != nil {
			w, _ := workloadNamed(object)
			t[w] = template
		}
	}
	return t
}

// templateOf returns nil for a kind that has no rollouts.
func templateOf(object eventlog.Object) *corev1.PodTemplateSpec {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	}
	return nil
}

// startsRollout reports whether an update changes a live workload's template.
func (m *Model) startsRollout(u *update, live []*projector.Pod) bool {
	stated := templateOf(u.object)
	if stated == nil || len(u.pods) == 0 {
		return false
	}
	hasOtherHash := func(pod *projector.Pod) bool { return RevisionHash(pod.Value) != RevisionHash(u.pods[0]) }
	if !slices.ContainsFunc(live, hasOtherHash) { // The live pods were made from this very manifest, by a simulation.
		return false
	}
	recorded := m.trimmedTemplate(stated)
	if !m.matchesLive(u, recorded, live) {
		return true
	}
	whole := m.Templates[u.Workload]
	if m.isWhole(whole, u.live) {
		return m.changesFields(stated, whole)
	}
	switch {
	case m.isTrimmed(stated):
		return false
	case len(live) != len(u.pods):
		m.assumed.Insert(assumeUnchanged)
		return false
	}
	m.assumed.Insert(assumeChanged)
	return true
}

// isWhole reports whether a live template is known in full. One that `berth state` printed is not, and a server's always has more than is recorded.
func (m *Model) isWhole(template *corev1.PodTemplateSpec, owner eventlog.Object) bool {
	if template == nil || owner == nil || len(template.Spec.Containers) == 0 {
		return false
	}
	handWritten := owner.GetCreationTimestamp().Time.IsZero()
	return handWritten || !m.isTrimmed(template)
}

// RevisionHash returns the hash of the template from which a controller made the pod, or "".
func RevisionHash(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey], pod.Labels[appsv1.ControllerRevisionHashLabelKey])
}

// matchesLive compares what is recorded. It takes the live template if there is one, since admission may have changed the pods.
func (m *Model) matchesLive(u *update, stated *corev1.PodTemplateSpec, pods []*projector.Pod) bool {
	live := cmp.Or(m.Templates[u.Workload], templateOf(u.live))
	if live != nil && len(live.Spec.Containers) > 0 {
		live = m.trimmedTemplate(live)
		return maps.Equal(stated.Labels, live.Labels) && equality.Semantic.DeepEqual(withDefaults(stated.Spec), withDefaults(live.Spec))
	}
	made := m.trimmedTemplate(&corev1.PodTemplateSpec{Spec: u.pods[0].Spec}).Spec
	return !slices.ContainsFunc(pods, func(pod *projector.Pod) bool {
		return !equality.Semantic.DeepEqual(commonPart(made), commonPart(pod.Value.Spec))
	})
}

// trimmedTemplate returns what a log would keep of a template.
func (m *Model) trimmedTemplate(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	record, err := m.trimmer.Record(&appsv1.Deployment{Spec: appsv1.DeploymentSpec{Template: *template}})
	m.Fail(err)
	var trimmed appsv1.Deployment
	m.Fail(trimmed.Unmarshal(record.Object))
	return &trimmed.Spec.Template
}

func (m *Model) isTrimmed(template *corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(template, m.trimmedTemplate(template))
}

// withDefaults gives a private, trimmed spec the defaults that a server gives a template.
func withDefaults(spec corev1.PodSpec) corev1.PodSpec {
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.TerminationGracePeriodSeconds = new(ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for _, container := range containers {
			for i := range container.Ports {
				container.Ports[i].Protocol = cmp.Or(container.Ports[i].Protocol, corev1.ProtocolTCP)
			}
		}
	}
	return spec
}

// commonPart leaves out what tells the pods of one template apart.
func commonPart(spec corev1.PodSpec) corev1.PodSpec {
	spec.NodeName = ""
	spec.SchedulingGates = nil
	spec.Volumes = nil
	if manifest.DaemonNode(&corev1.Pod{Spec: spec}) != "" {
		spec.Affinity = withNodeRequired(spec.Affinity, nil)
	}
	return spec
}
