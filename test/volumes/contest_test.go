package volumes

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

const nodes, volumes, pods = 6, 36, 48

func TestManyPodsCompeteForLocalVolumes(t *testing.T) {
	c := cluster.New(t)
	startPVController(c)
	c.Create(class("local", volumehelpers.NotSupportedProvisioner))
	for i := range nodes {
		c.Create(cluster.Node(fmt.Sprint("node-", i), "64", "64Gi"))
	}
	addVolumes(c, 0, volumes)
	for i := range pods / 2 {
		createUser(c, fmt.Sprint("user-", i), "local", "100m")
	}
	stop := meddle(t, c)
	defer stop()
	// The rate limit keeps volumes reserved, and not yet written, while the edits and the later pods arrive.
	berth := c.StartBerth(cluster.BerthOptions{Config: "clientConnection: {qps: 50, burst: 10}"})
	berth.WaitReady()
	for i := pods / 2; i < pods; i++ {
		createUser(c, fmt.Sprint("user-", i), "local", "100m")
	}
	waitSettled(c, volumes)
	addVolumes(c, volumes, pods)
	waitSettled(c, pods)
	stop()

	given := map[string]string{}
	for _, a := range attempts(t, berth) {
		if len(a.Volumes) == 0 {
			continue // the pod had changed under its first binding, and its claim is bound by now
		}
		choice := a.Volumes[0]
		if earlier, twice := given[choice.Volume]; twice {
			t.Errorf("volume %s was given to %s and again to %s", choice.Volume, earlier, choice.Claim.Name)
		}
		given[choice.Volume] = choice.Claim.Name
	}
	for _, pod := range c.Pods() {
		claim, err := c.Client.CoreV1().PersistentVolumeClaims(namespace).Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if pv := claim.Spec.VolumeName; given[pv] != pod.Name || !strings.HasSuffix(pv, "-on-"+pod.Spec.NodeName) {
			t.Errorf("%s runs on %s with volume %q, which the log gives to %q", pod.Name, pod.Spec.NodeName, pv, given[pv])
		}
	}
}

func volumeName(i int) string { return fmt.Sprintf("disk-%d-on-node-%d", i, i%nodes) }

func addVolumes(c *cluster.Cluster, from, to int) {
	for i := from; i < to; i++ {
		c.Create(volume(volumeName(i), "local", fmt.Sprint("node-", i%nodes)))
	}
}

// waitSettled waits until so many pods are bound, and all others are refused for want of a volume.
func waitSettled(c *cluster.Cluster, want int) {
	c.Eventually(func() error {
		var bound, refused int
		for _, pod := range c.Pods() {
			if pod.Spec.NodeName != "" {
				bound++
			} else if strings.Contains(cluster.PendingMessage(&pod), "didn't find available persistent volumes to bind") {
				refused++
			}
		}
		if bound != want || refused != pods-want {
			return errors.Newf("%d pods are bound and %d refused, want %d and %d", bound, refused, want, pods-want)
		}
		return nil
	})
}

// meddle edits the first volumes and claims in turn: a label, which reaches the log, then an annotation, which does not.
func meddle(t *testing.T, c *cluster.Cluster) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var editor sync.WaitGroup
	editor.Go(func() {
		pace := time.NewTicker(10 * time.Millisecond)
		defer pace.Stop()
		for n := 0; ctx.Err() == nil; n++ {
			<-pace.C
			patch := fmt.Appendf(nil, `{"metadata": {%q: {"edit": "%d"}}}`, []string{"labels", "annotations"}[n/volumes%2], n)
			_, errVolume := c.Client.CoreV1().PersistentVolumes().Patch(ctx, volumeName(n%volumes), types.MergePatchType, patch, metav1.PatchOptions{})
			_, errClaim := c.Client.CoreV1().PersistentVolumeClaims(namespace).Patch(ctx, fmt.Sprint("user-", n%(pods/2)), types.MergePatchType, patch, metav1.PatchOptions{})
			if err := errors.Join(errVolume, errClaim); err != nil && ctx.Err() == nil {
				t.Error(err)
				return
			}
		}
	})
	return func() {
		cancel()
		editor.Wait()
	}
}
