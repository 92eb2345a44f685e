package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler"
)

func (a *app) versionCommand() *cobra.Command {
	var out output
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, the rules revision and the log format",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version    string `json:"version"`
				Kubernetes string `json:"kubeScheduler"`
				Rules      int    `json:"rules"`
				Format     int    `json:"format"`
				Go         string `json:"go"`
			}{scheduler.Version(), scheduler.PeerVersion, scheduler.Rules, eventlog.FormatVersion, runtime.Version()}
			if out.json {
				return writeJSON(a.stdout, v)
			}
			fmt.Fprintf(a.stdout, "berth %s (%s)\nrules revision %d, after kube-scheduler %s\nlog format %d\n", v.Version, v.Go, v.Rules, v.Kubernetes, v.Format)
			return nil
		},
	}
	out.register(cmd)
	return cmd
}
