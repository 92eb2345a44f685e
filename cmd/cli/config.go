package cli

import (
	"fmt"
	"io"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

func (a *app) configCommand() *cobra.Command {
	var kubeconfig, format string
	flags := configFlags{cluster: func() (*rest.Config, error) { return kubectlCluster(kubeconfig) }}
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Check a configuration and print its effective form",
		Long: `Config prints the KubeSchedulerConfiguration that Berth would run with, with every default spelled out.
The output is a valid file for --config. It keeps any extender credentials that the input holds.`,
		Example: `  berth config --config scheduler.yaml
  berth config --policy-config-file policy.json > scheduler.yaml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if format != "yaml" && format != "text" && format != "json" {
				return errors.Newf("--output is %q: want yaml or json", format)
			}
			loaded, err := flags.load(cmd.Context(), a)
			if err != nil {
				return err
			}
			c, release, err := a.forRelease(loaded, kubeversion.Newest())
			if err != nil {
				return err
			}
			if format == "json" { // which has no comments, and must stay a valid file
				return errors.Join(render.Release(a.stderr, release), writeJSON(a.stdout, c.Effective()))
			}
			return writeConfig(a.stdout, c, release)
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "reach the cluster that holds --policy-configmap with this kubeconfig `file`")
	cmd.Flags().StringVarP(&format, "output", "o", "yaml", "print in this `format`: yaml or json")
	return cmd
}

func writeConfig(w io.Writer, c *config.Config, release kubeversion.Choice) error {
	out, err := yaml.JSONToYAML(c.Effective())
	if err != nil {
		return errors.WithStack(err)
	}
	fmt.Fprintf(w, "# The defaults are those of Kubernetes %s: %s.\n", release.Release, release.Reason)
	gates := c.ChangedGates()
	if gates != "" {
		fmt.Fprintf(w, "# A file cannot hold gates. Use this one with --feature-gates=%s\n", gates)
	}
	_, err = w.Write(out)
	return errors.WithStack(err)
}
