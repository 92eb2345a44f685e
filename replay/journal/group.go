package journal

import (
	"fmt"
	"strconv"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/podgroup"
	"github.com/berth-scheduler/berth/replay/words"
)

func groupDecision(d *eventlog.GroupDecision) string {
	gang := "the gang " + d.Group.String()
	in := ""
	if d.Domain != "" {
		in = " in " + d.Domain
	}
	switch d.Action {
	case eventlog.GroupBind:
		if d.Count == 0 {
			return gang + " has its minimum"
		}
		return fmt.Sprintf("bind %d of %s%s, whose minimum is %d", d.Count, gang, in, d.Minimum)
	case eventlog.GroupPreempt:
		return then("preempt"+in+" for "+gang, d.Message)
	case eventlog.GroupHold:
		return then(fmt.Sprintf("hold room for %s until %s", gang, words.Timestamp(d.HoldUntil)), d.Message)
	case eventlog.GroupAdmit:
		return "admit " + gang + ", so that its pods may be created"
	default:
		return then("reject "+gang, d.Message)
	}
}

// groupFacts describes a new PodGroup. It is empty for any other object.
func groupFacts(object eventlog.Object) []string {
	model := podgroup.Of(object)
	if model == nil {
		return nil
	}
	return append([]string{"minimum " + strconv.Itoa(model.Minimum)}, became("within one", "", model.TopologyKey)...)
}

// groupChanges is empty unless the objects are PodGroups.
func groupChanges(before, after eventlog.Object) []string {
	a, b := podgroup.Of(before), podgroup.Of(after)
	if a == nil || b == nil {
		return nil
	}
	list := became("minimum now", strconv.Itoa(a.Minimum), strconv.Itoa(b.Minimum))
	list = append(list, became("minResources now", amounts(a.MinResources), amounts(b.MinResources))...)
	return append(list, toggled(a.AwaitsAdmission, b.AwaitsAdmission, "awaits admission", "admitted")...)
}
