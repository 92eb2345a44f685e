package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/lists"
	"github.com/berth-scheduler/berth/replay/manifest"
	"github.com/berth-scheduler/berth/replay/simulate"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

const readTimeout = 2 * time.Minute

// kubeconfigFlag is --kubeconfig, for a command that may read a live cluster.
type kubeconfigFlag struct{ path string }

func (f *kubeconfigFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.path, "kubeconfig", "", "reach a live cluster with this kubeconfig `file` (default the one that kubectl would use)")
}

func (f *kubeconfigFlag) client() (kubernetes.Interface, error) {
	cluster, err := kubectlCluster(f.path)
	if err != nil {
		return nil, err
	}
	cluster.ContentType = runtime.ContentTypeProtobuf
	cluster.QPS = -1
	cluster.Timeout = readTimeout
	cluster.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(cluster)
	return client, errors.WithStack(err)
}

// clusterAtFlags choose one moment of a cluster, from any source, and the configuration to see it with.
type clusterAtFlags struct {
	from       fromFlags
	at         atFlag
	kubeconfig kubeconfigFlag
	config     configFlags
}

func (f *clusterAtFlags) register(flags *pflag.FlagSet) {
	f.from.registerAny(flags)
	f.at.register(flags)
	f.kubeconfig.register(flags)
	f.config.register(flags)
}

// clusterAt is a private copy of a cluster at one moment.
type clusterAt struct {
	*simulate.Scratch
	moment  *store.Moment // nil unless it came from a log
	current bool          // its source is a cluster, or a log that is being written
	release kubeversion.Choice
}

func (f *clusterAtFlags) open(ctx context.Context, a *app) (*clusterAt, error) {
	src, err := f.from.open(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	if src.Kind == source.KindLog {
		return f.openLog(ctx, a, src)
	}
	objects, settings, release, err := f.readPresent(ctx, a, src)
	if err != nil {
		return nil, err
	}
	scratch, err := simulate.NewScratch(projector.New(), a.defaultCoreOptions())
	if err != nil {
		return nil, err
	}
	return &clusterAt{Scratch: scratch, current: src.Kind == source.KindCluster, release: release}, scratch.Begin(settings, objects)
}

func (f *clusterAtFlags) openLog(ctx context.Context, a *app, src *source.Source) (*clusterAt, error) {
	options, err := f.config.coreOptions(ctx, a)
	if err != nil {
		return nil, err
	}
	var moment store.Moment
	state, err := source.Ask(ctx, src, func() (*projector.State, error) {
		moment, err = f.at.resolve(ctx, src)
		if err != nil {
			return nil, err
		}
		return store.StateAt(ctx, src.Log, moment.Seq)
	})
	if err != nil {
		return nil, err
	}
	scratch, err := simulate.NewScratch(state, options)
	if err != nil {
		return nil, err
	}
	cluster := &clusterAt{Scratch: scratch, moment: &moment, current: src.Live()}
	settings := scratch.Core().Config()
	if settings != nil {
		cluster.release = a.releaseOfLog(options, settings.Release)
	}
	return cluster, nil
}

// readPresent returns the objects of a source that has no history, and the configuration to see them with.
func (f *clusterAtFlags) readPresent(ctx context.Context, a *app, src *source.Source) (objects []eventlog.Object, settings *config.Config, release kubeversion.Choice, err error) {
	objects, err = f.read(ctx, a, src)
	if err == nil {
		settings, release, err = f.configFor(ctx, a, src.Kind, objects)
	}
	return objects, settings, release, err
}

func (f *clusterAtFlags) read(ctx context.Context, a *app, src *source.Source) ([]eventlog.Object, error) {
	if f.at.text != "" {
		return nil, errors.WithHint(errors.Newf("--at needs a log, and %s has no history", src.Name), "leave --at out")
	}
	if src.Kind == source.KindManifests {
		return a.readManifests([]string{src.Name}, nil)
	}
	client, err := f.kubeconfig.client()
	if err != nil {
		return nil, err
	}
	objects, err := recorder.List(ctx, client)
	if err != nil {
		return nil, err
	}
	a.limitRanges, err = listLimitRanges(ctx, client)
	return objects, err
}

// listLimitRanges does without them if it may not list them, as the scheduler's own role may not.
func listLimitRanges(ctx context.Context, client kubernetes.Interface) (all []eventlog.Object, err error) {
	list, err := client.CoreV1().LimitRanges("").List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "listing LimitRanges")
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

// readManifests reads objects as if they were applied to a cluster that has others, and prints the notes.
func (a *app) readManifests(paths []string, existing []eventlog.Object) ([]eventlog.Object, error) {
	set, err := manifest.Parse(paths, a.stdin)
	if err != nil {
		return nil, err
	}
	if err := set.Admit(slices.Concat(existing, a.limitRanges)); err != nil {
		return nil, err
	}
	for _, note := range set.Notes {
		a.printLines("note: ", note)
	}
	a.missingPods = append(a.missingPods, set.MissingPods...)
	a.limitRanges = append(a.limitRanges, set.LimitRanges...)
	return set.Objects, nil
}

// objectsOf returns a state's objects, with the pods in the order in which they came.
func objectsOf(state *projector.State) []eventlog.Object {
	all := slices.SortedFunc(state.AllObjects(), func(a, b *projector.Object) int { return cmp.Compare(a.Since, b.Since) })
	return lists.Map(all, (*projector.Object).Value)
}
