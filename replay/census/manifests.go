package census

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay"
)

// WriteManifests writes every object as YAML, in the order in which they came. A manifest cannot
// say "reserved", so open bindings are carried out on the Scratch first, and victims are terminating.
func WriteManifests(w io.Writer, s *replay.Scratch) error {
	state := s.Core().State()
	for _, open := range state.OpenDecisions() {
		if open.Action == eventlog.ActionBind && !open.Withdrawn {
			s.Land(open)
		}
	}
	if err := s.Err(); err != nil {
		return err
	}
	var all []*projector.Object
	for kind := range eventlog.Kinds() {
		all = slices.AppendSeq(all, state.Objects(kind))
	}
	slices.SortFunc(all, func(a, b *projector.Object) int { return cmp.Compare(a.Since, b.Since) })
	out := bufio.NewWriter(w)
	for _, object := range all {
		document, err := yaml.Marshal(manifestOf(state, object))
		if err != nil {
			return errors.Wrapf(err, "writing %s %s", object.Kind, object.Key)
		}
		if _, err := out.WriteString("---\n" + string(document)); err != nil {
			return errors.WithStack(err)
		}
	}
	return errors.WithStack(out.Flush())
}

func manifestOf(state *projector.State, object *projector.Object) eventlog.Object {
	value, _ := object.Value.DeepCopyObject().(eventlog.Object)
	value.GetObjectKind().SetGroupVersionKind(object.Kind.Resource().GroupVersion().WithKind(object.Kind.String()))
	// With a UID and a version it is read back as it is, and is not admitted a second time.
	value.SetUID(object.UID)
	value.SetResourceVersion(strconv.FormatUint(object.Version, 10))
	pod, isPod := value.(*corev1.Pod)
	if !isPod {
		return value
	}
	known := state.Pod(object.Key)
	pod.Spec.NodeName, pod.Status.NominatedNodeName = cmp.Or(known.Node(), pod.Spec.NodeName), known.Nominated
	if known.Eviction != nil {
		pod.DeletionTimestamp = new(metav1.NewTime(known.Eviction.Time))
		pod.Status.Conditions = append(
			slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget }),
			corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler})
	}
	return pod
}
