package scale

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestPurgedHistoryIsArchivedAndAllOfItVerifies(t *testing.T) {
	c := cluster.New(t)
	addNodes(t, c, 3)
	archive := c.TempDir()
	berth := c.StartBerth(cluster.BerthOptions{Args: []string{"--retention-age", "1s", "--archive-dir", archive}})
	d, pods := newDeployment(t, c), 0
	c.Eventually(func() error {
		pods++
		must(t, d.burst(t.Context(), 1))
		if n := purges(berth); n < 2 {
			return errors.Newf("history was removed %d times", n)
		}
		return nil
	})
	// What retention has cut must also do to start from.
	must(t, berth.Stop())
	berth.Spec.Args = append(berth.Spec.Args, "--retention-age", "1h")
	berth.Start()
	bindOne(t, d)
	pods++
	must(t, berth.Stop())

	if first := berth.Log.Run("export", "--until", "1", "--to", filepath.Join(c.TempDir(), "first.bundle")); first.Code == 0 || !strings.Contains(first.Stderr, "outside the log") {
		t.Errorf("asking for the first event: exit status %d: %s", first.Code, first.Stderr)
	}
	decisions := verify(t, berth.DataDir).Decisions
	if decisions >= pods {
		t.Errorf("the log still has %d decisions for %d pods", decisions, pods)
	}
	bundles, err := filepath.Glob(filepath.Join(archive, "*.bundle"))
	must(t, err)
	if len(bundles) < purges(berth) {
		t.Errorf("%d bundles for %d purges", len(bundles), purges(berth))
	}
	for _, bundle := range bundles {
		decisions += verify(t, bundle).Decisions
	}
	if decisions < pods {
		t.Errorf("the log and the archive have %d decisions for %d pods", decisions, pods)
	}
}
