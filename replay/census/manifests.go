package census

import (
	"bufio"
	"io"
	"strconv"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

// WriteManifests writes the cluster as YAML, as it will be once its open decisions are carried out.
// The nodes are annotated with the release, unless that is only the default.
func WriteManifests(w io.Writer, s *simulate.Scratch, release kubeversion.Choice) error {
	all, err := s.CurrentObjects()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, object := range all {
		manifest := manifestOf(&object)
		node, isNode := manifest.(*corev1.Node)
		if isNode && release.Release != "" && release.Source != kubeversion.SourceDefault {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, kubeversion.Annotation, release.Release)
		}
		document, err := yaml.Marshal(manifest)
		if err != nil {
			return errors.Wrapf(err, "writing %s %s", object.Kind, object.Key)
		}
		if _, err := out.WriteString("---\n" + string(document)); err != nil {
			return errors.WithStack(err)
		}
	}
	return errors.WithStack(out.Flush())
}

func manifestOf(object *projector.Object) eventlog.Object {
	value, _ := object.Value().DeepCopyObject().(eventlog.Object)
	value.GetObjectKind().SetGroupVersionKind(object.Kind.GroupVersionKind())
	// With a UID and a version it is read back as it is, and is not admitted a second time.
	value.SetUID(object.UID)
	value.SetResourceVersion(strconv.FormatUint(object.Version, 10))
	return value
}
