package dynamicresources

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// taintRules are the DeviceTaintRules that select something, by name.
type taintRules struct {
	list []*resourcev1.DeviceTaintRule
	// stamp goes into an Answer, so that all of its replies lapse when a rule changes. It is 0 if there are no rules.
	stamp uint64
}

func taintRulesOf(c *cluster.Cluster) (rules taintRules) {
	if !c.Behaviours.DRADeviceTaintRules {
		return rules
	}
	content := wire.Writer(nil)
	for object := range c.State.Objects(eventlog.KindDeviceTaintRule) {
		if rule := projector.As[*resourcev1.DeviceTaintRule](object); rule.Spec.DeviceSelector != nil {
			rules.list = append(rules.list, rule)
			wire.Bytes(content, new(object.Raw()))
		}
	}
	if len(rules.list) > 0 {
		hash := sha256.Sum256(content.Buffer())
		rules.stamp = binary.BigEndian.Uint64(hash[:])
	}
	return rules
}

// applyTo gives a slice that is still being built the rules' taints, since the allocator knows only of those in a slice.
func (r taintRules) applyTo(s *slice) {
	for _, rule := range r.list {
		selector := rule.Spec.DeviceSelector
		if !isOrUnset(selector.Driver, s.Spec.Driver) || !isOrUnset(selector.Pool, s.Spec.Pool.Name) {
			continue
		}
		for i := range s.Spec.Devices {
			if isOrUnset(selector.Device, s.Spec.Devices[i].Name) {
				s.addTaint(i, rule)
			}
		}
	}
}

func isOrUnset(wanted *string, value string) bool { return ptr.Deref(wanted, value) == value }

func (s *slice) addTaint(index int, rule *resourcev1.DeviceTaintRule) {
	if s.rules == nil {
		s.rules = map[int][]string{}
		// The state's object must not change.
		s.ResourceSlice = new(*s.ResourceSlice)
		s.Spec.Devices = slices.Clone(s.Spec.Devices)
	}
	device, taint := &s.Spec.Devices[index], rule.Spec.Taint
	device.Taints = append(slices.Clip(device.Taints), taint)
	s.rules[index] = append(s.rules[index], rule.Name)

	content := wire.Writer(slices.Clone(s.hash[:]))
	wire.Int(content, &index)
	wire.String(content, &taint.Key)
	wire.String(content, &taint.Value)
	wire.String(content, &taint.Effect)
	s.hash = sha256.Sum256(content.Buffer())
}

// ruleOf returns the rule that one of a device's taints comes from, or "" if the driver set it.
func (s *slice) ruleOf(device, taint int) string {
	rules := s.rules[device]
	own := len(s.Spec.Devices[device].Taints) - len(rules)
	if taint < own {
		return ""
	}
	return rules[taint-own]
}
