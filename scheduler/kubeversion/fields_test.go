package kubeversion

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/scheduler/config"
)

func TestADevicesOwnTaintsGetNoWarningSinceEveryReleaseHeedsThem(t *testing.T) {
	unread := NewUnreadFields(config.Default(config.Catalog{}))
	slice := &resourcev1.ResourceSlice{}
	slice.Spec.Devices = []resourcev1.Device{{Taints: []resourcev1.DeviceTaint{{Key: "sick"}}}}
	if warnings := unread.Check(slice); len(warnings) != 0 {
		t.Errorf("a device's taint gives %q", warnings)
	}
	if warnings := unread.Check(&resourcev1.DeviceTaintRule{}); len(warnings) != 1 {
		t.Errorf("a DeviceTaintRule gives %q", warnings)
	}
}
