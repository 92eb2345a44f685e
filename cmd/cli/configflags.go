package cli

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const policyFetchTimeout = 30 * time.Second

// configFlags are the flags that choose a scheduler configuration.
type configFlags struct {
	source                        config.Source
	configMap, configMapNamespace string
	gates                         []string
	// cluster finds the API server that holds --policy-configmap. If nil, it is kubectl's.
	cluster func() (*rest.Config, error)
}

func (f *configFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.source.File, "config", "", "use the KubeSchedulerConfiguration in this YAML or JSON `file`")
	flags.StringVar(&f.source.PolicyFile, "policy-config-file", "", "use the scheduler Policy (the older form of configuration) in this `file`")
	flags.StringVar(&f.configMap, "policy-configmap", "", "use the Policy under the key policy.cfg of the ConfigMap with this `name`")
	flags.StringVar(&f.configMapNamespace, "policy-configmap-namespace", metav1.NamespaceSystem, "look for --policy-configmap in this `namespace`")
	flags.StringVar(&f.source.AlgorithmProvider, "algorithm-provider", "", "use the built-in profile with this `name`: DefaultProvider or ClusterAutoscalerProvider")
	flags.StringVar(&f.source.SchedulerName, "scheduler-name", "", "without --config, serve the pods whose schedulerName is this `name` (default berth)")
	flags.StringVar(&f.source.Kubernetes, "kubernetes", "", "decide by the rules of this Kubernetes `release`, from "+config.OldestRelease()+" to "+config.NewestRelease()+
		" (default the API server's, the log's, the newest kubelet's in the manifests, or else the newest)")
	flags.StringArrayVar(&f.gates, "feature-gates", nil, "turn features on or off with a `list` such as DynamicResourceAllocation=false")
}

// given says whether any flag asks for something other than the default configuration.
func (f *configFlags) given() bool {
	s := f.source
	return s.File+s.PolicyFile+s.AlgorithmProvider+s.SchedulerName+f.configMap != "" || len(f.gates) > 0
}

// load returns the effective configuration. Its warnings depend on the release, so they are not printed yet.
func (f *configFlags) load(ctx context.Context, a *app) (*config.Config, error) {
	source := f.source
	source.FeatureGates = strings.Join(f.gates, ",")
	source.Getenv = os.Getenv
	if f.configMap != "" {
		source.PolicyConfigMap = f.configMapNamespace + "/" + f.configMap
		source.FetchConfigMap = func() (map[string]string, error) { return f.fetchConfigMap(ctx) }
	}
	return config.Load(source, a.registry.Catalog())
}

// coreOptions has a log read with the configuration and the release that it recorded, unless the flags give others.
func (f *configFlags) coreOptions(ctx context.Context, a *app) (options scheduler.Options, err error) {
	options.Registry = a.registry
	switch {
	case f.given():
		options.Config, err = f.load(ctx, a)
	case f.source.Kubernetes != "":
		options.Kubernetes, err = config.ParseRelease(f.source.Kubernetes)
	}
	return options, err
}

func (f *configFlags) fetchConfigMap(ctx context.Context) (map[string]string, error) {
	find := f.cluster
	if find == nil {
		find = func() (*rest.Config, error) { return kubectlCluster("") }
	}
	cluster, err := find()
	if err != nil {
		return nil, err
	}
	client, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	ctx, cancel := context.WithTimeout(ctx, policyFetchTimeout)
	defer cancel()
	configMap, err := client.ConfigMaps(f.configMapNamespace).Get(ctx, f.configMap, metav1.GetOptions{})
	if err != nil {
		return nil, errors.WithStack(err)
	}
	return configMap.Data, nil
}

// kubeconfigLoader looks in the file, else in $KUBECONFIG or ~/.kube/config, else in the pod's service account.
func kubeconfigLoader(file string, overrides *clientcmd.ConfigOverrides) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = file
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func kubectlCluster(kubeconfig string) (*rest.Config, error) {
	cluster, err := kubeconfigLoader(kubeconfig, &clientcmd.ConfigOverrides{}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.WithHint(errors.New("no cluster is configured"), "set KUBECONFIG, or give the Policy with --policy-config-file")
	}
	return cluster, errors.WithStack(err)
}
