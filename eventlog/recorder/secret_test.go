package recorder_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
)

const (
	allowedMetadata  = "Name Namespace UID Labels OwnerReferences"
	allowedContainer = "Name Image Resources RestartPolicy Ports.Protocol Ports.HostIP"
	allowedStatus    = "Name Resources AllocatedResources"
	allowedDisks     = "AWSElasticBlockStore.VolumeID GCEPersistentDisk.PDName AzureDisk.DiskName AzureDisk.DataDiskURI AzureDisk.Kind " +
		"PortworxVolume.VolumeID Cinder.VolumeID CSI.Driver"
	allowedClaimSpec = "Devices.Requests Devices.Constraints Devices.Config.Requests Devices.Config.Opaque.Driver"
)

// allowed is the allow-list once more, as paths under which text may and must survive.
var allowed = map[eventlog.Kind][]string{
	eventlog.KindPod: slices.Concat(
		under("Spec", "NodeName SchedulerName SchedulingGates SchedulingGroup PriorityClassName PreemptionPolicy NodeSelector Affinity "+
			"Tolerations TopologySpreadConstraints RuntimeClassName Overhead Resources ResourceClaims"),
		under("Spec.Containers", allowedContainer), under("Spec.InitContainers", allowedContainer),
		under("Spec.Volumes", allowedDisks+" Name PersistentVolumeClaim ISCSI.IQN RBD.CephMonitors RBD.RBDPool RBD.RBDImage"),
		under("Status", "Phase Reason NominatedNodeName QOSClass ResourceClaimStatuses Conditions.Status Conditions.Reason"),
		under("Status.ContainerStatuses", allowedStatus), under("Status.InitContainerStatuses", allowedStatus)),
	eventlog.KindNode: slices.Concat(under("Spec", "Taints"), under("Status", "Allocatable Images Conditions.Status Conditions.Reason")),
	eventlog.KindPersistentVolume: append(under("Spec", allowedDisks+" CSI.VolumeHandle Capacity AccessModes StorageClassName VolumeMode "+
		"NodeAffinity VolumeAttributesClassName ClaimRef.Namespace ClaimRef.Name ClaimRef.UID"), "Status.Phase"),
	eventlog.KindPersistentVolumeClaim: append(under("Spec",
		"AccessModes Selector Resources VolumeName StorageClassName VolumeMode VolumeAttributesClassName"), "Status.Phase"),
	eventlog.KindStorageClass:          {"Provisioner", "VolumeBindingMode", "AllowedTopologies"},
	eventlog.KindCSINode:               {"Spec.Drivers.Name"},
	eventlog.KindCSIStorageCapacity:    {"NodeTopology", "StorageClassName"},
	eventlog.KindVolumeAttachment:      under("Spec", "Attacher NodeName Source.PersistentVolumeName"),
	eventlog.KindPodDisruptionBudget:   append(under("Spec", "Selector MinAvailable MaxUnavailable"), "Status.DisruptedPods"),
	eventlog.KindService:               {"Spec.Selector"},
	eventlog.KindReplicaSet:            {"Spec.Selector"},
	eventlog.KindReplicationController: {"Spec.Selector"},
	eventlog.KindStatefulSet:           {"Spec.Selector"},
	eventlog.KindPriorityClass:         {"PreemptionPolicy"},
	eventlog.KindRuntimeClass:          {"Handler", "Overhead", "Scheduling"},
	eventlog.KindDeviceClass:           under("Spec", "Selectors ExtendedResourceName Config.Opaque.Driver"),
	eventlog.KindResourceClaim: slices.Concat(under("Spec", allowedClaimSpec),
		under("Status", "ReservedFor Allocation.NodeSelector Allocation.Devices.Results")),
	eventlog.KindResourceClaimTemplate: append(under("Spec.Spec", allowedClaimSpec), "Spec.Labels"),
	eventlog.KindResourceSlice:         under("Spec", "Driver Pool NodeName NodeSelector Devices SharedCounters"),
}

func under(parent, fields string) []string {
	paths := strings.Fields(fields)
	for i := range paths {
		paths[i] = parent + "." + paths[i]
	}
	return paths
}

// plant fills every field, and puts in each text its own path as a secret. It returns the paths.
func plant(value reflect.Value, path string) (paths []string) {
	if _, ok := value.Interface().(resource.Quantity); ok {
		value.Set(reflect.ValueOf(*resource.NewQuantity(7, resource.DecimalSI)))
		return nil
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString("<" + path + ">")
		return []string{path}
	case reflect.Int32, reflect.Int64:
		value.SetInt(1)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		return plant(value.Elem(), path)
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			value.SetBytes([]byte("<" + path + ">"))
			return []string{path}
		}
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		return plant(value.Index(0), path)
	case reflect.Map:
		key, element := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		paths = append(plant(key, path+".key"), plant(element, path)...)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, element)
	case reflect.Struct:
		for field, child := range value.Fields() {
			if field.Anonymous && field.IsExported() {
				paths = append(paths, plant(child, path)...)
			} else if field.IsExported() {
				paths = append(paths, plant(child, strings.TrimPrefix(path+"."+field.Name, "."))...)
			}
		}
	default:
	}
	return paths
}

// planted also sets the few values by which trimming selects items, so that these items are examined.
func planted(kind eventlog.Kind) (eventlog.Object, []string) {
	object := kind.New()
	paths := plant(reflect.ValueOf(object).Elem(), "")
	object.SetResourceVersion("7")
	switch o := object.(type) {
	case *corev1.Pod:
		o.Status.Conditions[0].Type = corev1.PodResizePending
		o.Spec.Containers[0].Name += o.Status.ContainerStatuses[0].Name
		o.Spec.InitContainers[0].Name += o.Status.InitContainerStatuses[0].Name
		o.Status.ContainerStatuses[0].Name, o.Status.InitContainerStatuses[0].Name = o.Spec.Containers[0].Name, o.Spec.InitContainers[0].Name
	case *corev1.Node:
		o.Status.Conditions[0].Type = corev1.NodeReady
	}
	return object, paths
}

func TestOnlyAllowedTextSurvives(t *testing.T) {
	for kind := range eventlog.Kinds() {
		object, paths := planted(kind)
		before := object.DeepCopyObject()
		record, err := recorder.NewTrimmer(nil).Record(object)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(before, object) {
			t.Errorf("trimming changed the %s that it was given", kind)
		}
		allowList := append(strings.Fields(allowedMetadata), allowed[kind]...)
		for _, path := range paths {
			want := slices.ContainsFunc(allowList, func(prefix string) bool { return strings.HasPrefix(path+".", prefix+".") })
			if got := bytes.Contains(record.Object, []byte("<"+path+">")); got != want {
				t.Errorf("%s %s: kept = %t, want %t", kind, path, got, want)
			}
		}
	}
}
