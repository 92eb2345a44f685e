//go:build current

package current

import (
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

func TestTheControlPlaneIsOfBerthsNewestRelease(t *testing.T) {
	c := cluster.New(t)
	want := config.NewestRelease()
	served, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	if got := served.Major + "." + served.Minor; got != want {
		t.Errorf("the API server is of %s, want %s", got, want)
	}
	for _, name := range []string{"kube-scheduler", "kube-controller-manager"} {
		program, err := tools.FindOfRelease(t.Context(), name, c.Release)
		if err != nil {
			t.Fatal(err)
		}
		version, err := process.Output(t.Context(), program, "--version")
		if err != nil || !strings.Contains(version, " v"+want+".") {
			t.Errorf("%s --version: %q, %v; want %s", name, version, err, want)
		}
	}
}
