package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

func (a *app) versionCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, the rules revision and the log format",
		Long: `Version prints this program's version, the revision of the scheduling rules that it decides by, the releases of
kube-scheduler that those rules follow, and the version of the log format that it writes.`,
		Example: "  berth version -o json",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version    string   `json:"version"`
				Kubernetes string   `json:"kubeScheduler"`
				Releases   []string `json:"kubernetesReleases"`
				Rules      int      `json:"rules"`
				Format     int      `json:"format"`
				Go         string   `json:"go"`
			}{Version: scheduler.Version(), Kubernetes: scheduler.PeerVersion, Releases: config.Releases(), Rules: scheduler.Rules, Format: eventlog.FormatVersion, Go: runtime.Version()}
			if out.json {
				return writeJSON(a.stdout, v)
			}
			fmt.Fprintf(a.stdout, "berth %s (%s)\nrules revision %d, after kube-scheduler %s to %s\nlog format %d\n",
				v.Version, v.Go, v.Rules, config.OldestRelease(), config.NewestRelease(), v.Format)
			return nil
		},
	}
	out.register(cmd)
	return cmd
}
