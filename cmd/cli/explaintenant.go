package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/tenant/api"
)

// tenantFlags are the flags with which explain asks the cluster, as kubectl would.
type tenantFlags struct{ overrides clientcmd.ConfigOverrides }

var (
	tenantOnlyFlags = []string{"context", "as", "as-group"}
	// sharedFlags mean the same whether explain reads a log or asks the cluster.
	sharedFlags = []string{"kubeconfig", "namespace", "node", "output"}
)

func (f *tenantFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "ask the cluster of this kubeconfig `context`, and read no log")
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, "as", "", "ask the cluster as this `user`, and read no log")
	flags.StringArrayVar(&f.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "with --as, ask as a member of this `group`")
}

// asksCluster reports whether explain is to ask the tenants' API: as kubectl's plugin it does, unless it is shown a log.
func asksCluster(cmd *cobra.Command) bool {
	if slices.ContainsFunc(tenantOnlyFlags, cmd.Flags().Changed) {
		return true
	}
	isPlugin := cmd.Root().DisplayName() != cmd.Root().Name()
	return isPlugin && !cmd.Flags().Changed("from") && os.Getenv("BERTH_FROM") == "" && os.Getenv("BERTH_DATA_DIR") == ""
}

func (a *app) explainAsTenant(cmd *cobra.Command, f *explainFlags) error {
	if err := refuseLogFlags(cmd.Flags()); err != nil {
		return err
	}
	namespace, pod, err := splitPod(f.request.Target)
	if err != nil {
		return err
	}
	f.tenant.overrides.Context.Namespace = cmp.Or(namespace, f.request.Namespace)
	client, namespace, err := f.tenant.client(f.cluster.kubeconfig.path)
	if err != nil {
		return err
	}
	explanation, err := api.Get(cmd.Context(), client.CoreV1().RESTClient(), namespace, pod, f.request.Node)
	if err != nil {
		return err
	}
	if f.out.json {
		return writeJSON(a.stdout, explanation)
	}
	return render.Explanation(a.stdout, explanation, f.request.Node)
}

func refuseLogFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(tenantOnlyFlags, flag.Name) && !slices.Contains(sharedFlags, flag.Name) {
			err = errors.WithHint(errors.Newf("--%s is for reading a log, and this question goes to the cluster", flag.Name),
				"Leave it out, or give --from without --context and --as.")
		}
	})
	return err
}

// splitPod reads NAME, pod/NAME or NAMESPACE/NAME. The namespace is empty if the target has none.
func splitPod(target string) (namespace, name string, err error) {
	first, name, qualified := strings.Cut(target, "/")
	notPods := []string{"node", "deploy", "deployment", "sts", "statefulset", "ds", "daemonset", "rs", "replicaset", "job", "cronjob", "rc"}
	switch {
	case target == "" || strings.ContainsAny(target, "*?") || qualified && (name == "" || strings.Contains(name, "/") || slices.Contains(notPods, first)):
		return "", "", errors.WithHint(errors.Newf("the cluster explains one pod at a time, and %q names none", target),
			"Give a pod's name or UID, or a decision's number, with -n for its namespace. To read a log yourself, give --from.")
	case !qualified:
		return "", target, nil
	case first == "po" || first == "pod" || first == "pods":
		return "", name, nil
	}
	return first, name, nil
}

// client also returns the namespace that kubectl would use.
func (f *tenantFlags) client(kubeconfig string) (_ kubernetes.Interface, namespace string, err error) {
	loader := kubeconfigLoader(kubeconfig, &f.overrides)
	cluster, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.WithHint(errors.New("no cluster is configured"), "Set KUBECONFIG, or give --from to read a log.")
	}
	if err != nil {
		return nil, "", errors.WithStack(err)
	}
	namespace, _, err = loader.Namespace()
	if err != nil {
		return nil, "", errors.WithStack(err)
	}
	cluster.Timeout = readTimeout
	client, err := kubernetes.NewForConfig(cluster)
	return client, namespace, errors.WithStack(err)
}
