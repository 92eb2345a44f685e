package recorder

import (
	"context"
	"os"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/trim"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// recorded is an object as the log would hold it, less what a server makes up and a controller fills in later.
func recorded(t *testing.T, object eventlog.Object) (string, eventlog.Object) {
	record, err := trim.NewTrimmer(nil).Record(object)
	must(t, err)
	decoded := record.Kind.New()
	must(t, decoded.Unmarshal(record.Object))
	decoded.SetUID("")
	decoded.SetCreationTimestamp(metav1.Time{})
	if volume, ok := decoded.(*corev1.PersistentVolume); ok {
		volume.Status.Phase = ""
	}
	return record.Kind.String() + " " + record.String(), decoded
}

func TestManifestDefaultsAreTheServers(t *testing.T) {
	const file, classes = "testdata/undefaulted.yaml", 6
	c := cluster.New(t)
	text, err := os.ReadFile(file)
	must(t, err)
	set, err := manifest.Read([]string{file}, nil)
	must(t, err)
	objects, err := cluster.Decode(string(text))
	must(t, err)

	c.Create(objects[:classes]...)
	c.Eventually(func() error { return admissionKnowsClasses(t.Context(), c) })
	c.Create(objects[classes:]...)
	listed, err := recorder.List(t.Context(), c.Client)
	must(t, err)
	served := map[string]eventlog.Object{}
	for _, object := range listed {
		name, decoded := recorded(t, object)
		served[name] = decoded
	}
	for _, object := range set.Objects {
		name, got := recorded(t, object)
		if diff := cmp.Diff(served[name], got); diff != "" {
			t.Errorf("%s (-server +manifest):\n%s", name, diff)
		}
	}
}

// admissionKnowsClasses tries a pod without storing it, since admission learns of classes through caches.
func admissionKnowsClasses(ctx context.Context, c *cluster.Cluster) error {
	probe := pod("probe")
	probe.Spec.RuntimeClassName = new("sandbox")
	admitted, err := c.Client.CoreV1().Pods("default").Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err == nil && admitted.Spec.PriorityClassName == "" {
		return errors.New("no default priority yet")
	}
	return err
}
