package recorder

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/trim"
)

const (
	// pageSize bounds the whole objects in memory: two pages of each kind.
	pageSize    = 1000
	pageTimeout = time.Minute
)

// errAbsent also marks the refusal to list an optional kind, which is skipped in the same way.
var errAbsent = errors.New("the API server does not serve this kind")

// endpoint is one kind on the API server, in all namespaces.
type endpoint struct {
	kind      eventlog.Kind
	discovery discovery.DiscoveryInterface
	list      func(context.Context, metav1.ListOptions) (runtime.Object, error)

	watch watchFunc
	// watchAside watches over the connection of Options.Aside.
	watchAside watchFunc
}

type watchFunc func(context.Context, metav1.ListOptions) (watch.Interface, error)

type typedClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func typed[List runtime.Object](client typedClient[List]) *endpoint {
	return &endpoint{watch: client.Watch, list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.List(ctx, options)
	}}
}

// endpoints returns every kind's, in the order of the kinds.
func endpoints(client kubernetes.Interface, logger *slog.Logger) []*endpoint {
	const all = metav1.NamespaceAll
	core := client.CoreV1()
	apps := client.AppsV1()
	storage := client.StorageV1()
	devices := client.ResourceV1()
	table := map[eventlog.Kind]*endpoint{
		eventlog.KindPod:                   typed(core.Pods(all)),
		eventlog.KindNode:                  typed(core.Nodes()),
		eventlog.KindPersistentVolume:      typed(core.PersistentVolumes()),
		eventlog.KindPersistentVolumeClaim: typed(core.PersistentVolumeClaims(all)),
		eventlog.KindStorageClass:          typed(storage.StorageClasses()),
		eventlog.KindCSINode:               typed(storage.CSINodes()),
		eventlog.KindCSIDriver:             typed(storage.CSIDrivers()),
		eventlog.KindCSIStorageCapacity:    typed(storage.CSIStorageCapacities(all)),
		eventlog.KindVolumeAttachment:      typed(storage.VolumeAttachments()),
		eventlog.KindPodDisruptionBudget:   typed(client.PolicyV1().PodDisruptionBudgets(all)),
		eventlog.KindNamespace:             typed(core.Namespaces()),
		eventlog.KindService:               typed(core.Services(all)),
		eventlog.KindReplicaSet:            typed(apps.ReplicaSets(all)),
		eventlog.KindReplicationController: typed(core.ReplicationControllers(all)),
		eventlog.KindStatefulSet:           typed(apps.StatefulSets(all)),
		eventlog.KindPriorityClass:         typed(client.SchedulingV1().PriorityClasses()),
		eventlog.KindRuntimeClass:          typed(client.NodeV1().RuntimeClasses()),
		eventlog.KindDeviceClass:           typed(devices.DeviceClasses()),
		eventlog.KindResourceClaim:         typed(devices.ResourceClaims(all)),
		eventlog.KindResourceClaimTemplate: typed(devices.ResourceClaimTemplates(all)),
		eventlog.KindResourceSlice:         typed(devices.ResourceSlices()),
		eventlog.KindDaemonSet:             typed(apps.DaemonSets(all)),
		eventlog.KindJob:                   typed(client.BatchV1().Jobs(all)),
		eventlog.KindDeviceTaintRule:       typed(devices.DeviceTaintRules()),
		eventlog.KindPodGroup:              builtInGroups(client, logger),
		eventlog.KindCompositePodGroup:     typed(client.SchedulingV1alpha3().CompositePodGroups(all)),
		eventlog.KindDeployment:            typed(apps.Deployments(all)),
		eventlog.KindCoschedulingPodGroup:  typed(newGroupClient(client, eventlog.KindCoschedulingPodGroup, logger)),
		eventlog.KindVolcanoPodGroup:       typed(newGroupClient(client, eventlog.KindVolcanoPodGroup, logger)),
	}
	var ordered []*endpoint
	for kind := range eventlog.Kinds() {
		table[kind].kind = kind
		table[kind].discovery = client.Discovery()
		ordered = append(ordered, table[kind])
	}
	return ordered
}

// List reads every object of every recorded kind that the server has, untrimmed, in the order of the kinds.
// It leaves out the optional kinds that it may not list.
func List(ctx context.Context, client kubernetes.Interface) ([]eventlog.Object, error) {
	all := endpoints(client, slog.Default())
	objects := make([][]eventlog.Object, len(all))
	group, ctx := errgroup.WithContext(ctx)
	for i, e := range all {
		group.Go(func() error {
			_, err := e.each(ctx, func(object eventlog.Object) error {
				objects[i] = append(objects[i], object)
				return nil
			})
			if errors.Is(err, errAbsent) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(objects...), nil
}

// each visits the objects of one consistent read, and returns its version. A page is fetched while the one before is visited.
func (e *endpoint) each(ctx context.Context, visit func(eventlog.Object) error) (uint64, error) {
	var version string
	pages := pager.ListPager{PageSize: pageSize}
	pages.PageFn = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, header, err := e.page(ctx, options)
		if err == nil {
			version = header.GetResourceVersion()
		}
		return page, err
	}
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, err := asObject(item)
		if err != nil {
			return err
		}
		return visit(object)
	})
	if err != nil {
		return 0, err
	}
	return trim.ParseVersion(version)
}

// current returns the version that a consistent read has now.
func (e *endpoint) current(ctx context.Context) (uint64, error) {
	_, header, err := e.page(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return 0, err
	}
	return trim.ParseVersion(header.GetResourceVersion())
}

func (e *endpoint) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, metav1.ListInterface, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	page, err := e.list(ctx, options)
	if err != nil {
		// A group's CRD may be on its way in or out, and discovery then lags behind.
		if apierrors.IsNotFound(err) && e.kind.IsGroup() {
			return nil, nil, errAbsent
		}
		// A server checks permission first, so an absent kind may be forbidden too.
		if (apierrors.IsNotFound(err) || apierrors.IsForbidden(err)) && e.absent(ctx) {
			return nil, nil, errAbsent
		}
		if apierrors.IsForbidden(err) && e.kind.Optional() {
			return nil, nil, errors.Mark(e.failure("listing", err), errAbsent)
		}
		return nil, nil, e.failure("listing", err)
	}
	header, err := meta.ListAccessor(page)
	return page, header, e.failure("listing", err)
}

// absent asks discovery. Whatever lacks the core group is not an API server, so that is never taken for absence.
func (e *endpoint) absent(ctx context.Context) bool {
	resource := e.kind.Resource()
	if resource.Group == "" {
		return false
	}
	client := discovery.ToDiscoveryInterfaceWithContext(e.discovery)
	served, err := client.ServerResourcesForGroupVersionWithContext(ctx, resource.GroupVersion().String())
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
}

func (e *endpoint) failure(doing string, err error) error {
	resource := e.kind.Resource().GroupResource()
	if apierrors.IsForbidden(err) {
		err = errors.WithHintf(err, "Grant list and watch on %s in a ClusterRole.", resource)
	}
	return errors.Wrapf(err, "%s %s", doing, resource)
}

func asObject(item any) (eventlog.Object, error) {
	object, ok := item.(eventlog.Object)
	if !ok {
		return nil, errors.Newf("got %T, which is not a typed Kubernetes object", item)
	}
	return object, nil
}
