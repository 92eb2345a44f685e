package nodevolumelimits

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// filter's code is one if the first of its requests exceeds the limit, two for the second, and so on.
// The codes after those say in the same way that a request's driver is missing.
type filter struct {
	counter
	requests []request // by the driver's name
}

// request is the pod's volumes of one driver.
type request struct {
	driver  driver
	volumes []volume
	nodes   *fullNodes
	// installed is nil unless the driver must be installed on the node.
	installed *storage.NodeCache[installed]

	// The pod may fit on a full node if some of its volumes are there already, or do not count there.
	sharing    []int32 // sorted slots
	ifMigrated bool
}

func (f *filter) addRequest(d driver, volumes []volume) {
	r := request{driver: d, volumes: volumes, nodes: fullNodesOf(&f.counter, d, len(volumes))}
	for _, v := range volumes {
		r.sharing = append(r.sharing, r.nodes.holding[v.identity()]...)
		r.ifMigrated = r.ifMigrated || v.ifMigrated
	}
	slices.Sort(r.sharing)
	if mustBeInstalled(f.cluster, d.name) {
		r.installed = storage.CacheByNode[installed](f.cluster, d.name, f.cluster.Version(eventlog.KindCSINode))
	}
	f.requests = append(f.requests, r)
}

func (r *request) mayFitFullNode(slot int32) bool {
	_, sharing := slices.BinarySearch(r.sharing, slot)
	return sharing || r.ifMigrated
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	for i := range f.requests {
		// As in kube-scheduler, the code lets preemption try the node, although that never helps.
		if f.requests[i].lacksDriver(f.cluster, int32(node.Slot)) {
			return framework.Code(len(f.requests) + i + 1)
		}
	}
	for i := range f.requests {
		if !f.fits(&f.requests[i], node) {
			return framework.Code(i + 1)
		}
	}
	return framework.Pass
}

func (f *filter) fits(r *request, node *cluster.Node) bool {
	full := r.nodes.full[node.Slot]
	if !full && len(node.Added) == 0 {
		return true
	}
	if full && !node.Altered() && !r.mayFitFullNode(int32(node.Slot)) {
		return false
	}
	limit := r.driver.limit(f.cluster, node)
	if limit == unlimited {
		return true
	}
	count := f.count(node, r.driver.name, r.volumes)
	return count.added == 0 || count.total() <= limit
}

func (f *filter) Sift(nodes cluster.Set) []int32 {
	for i := range f.requests {
		r := &f.requests[i]
		if r.installed != nil {
			nodes.Slots = cluster.Keep(nodes.Slots, func(slot int32) bool { return !r.lacksDriver(f.cluster, slot) })
		}
		nodes.Slots = cluster.Keep(nodes.Slots, func(slot int32) bool {
			return !r.nodes.full[slot] || (r.mayFitFullNode(slot) && f.fits(r, nodes.Nodes[slot]))
		})
	}
	return nodes.Slots
}

func (f *filter) RejectionKey() (key string) {
	for _, r := range f.requests {
		if len(r.sharing) > 0 || r.ifMigrated {
			return ""
		}
		key += fmt.Sprintln(r.driver.name, len(r.volumes), r.nodes.relievedAt)
		if r.installed != nil {
			onlyInTree := !slices.ContainsFunc(r.volumes, func(v volume) bool { return !v.inTree })
			key += fmt.Sprintln("installed", onlyInTree, f.cluster.Version(eventlog.KindCSINode))
		}
	}
	return key
}

func (f *filter) decode(code framework.Code) (r *request, driverMissing bool) {
	i := int(code) - 1
	return &f.requests[i%len(f.requests)], i >= len(f.requests)
}

func (f *filter) Reasons(code framework.Code) []string {
	r, driverMissing := f.decode(code)
	if driverMissing {
		return []string{r.driver.name + " CSI driver is not installed on the node"}
	}
	return []string{"node(s) exceed max volume count"}
}

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	r, driverMissing := f.decode(code)
	if driverMissing {
		return r.explainMissingDriver(f.cluster, node)
	}
	driver := r.driver.name
	limit := r.driver.limit(f.cluster, node)
	count := f.count(node, driver, r.volumes)
	text := fmt.Sprintf("%s volumes: wants %d more, %d of %d in use", driver, count.added, count.used+count.attached, limit)
	if count.attached > 0 {
		text += fmt.Sprintf(" (%d attached with no pod)", count.attached)
	}
	excess := count.total() - limit
	fix := fmt.Sprintf("detach %d of the node's %s volumes", excess, driver)
	if count.added > limit {
		fix = fmt.Sprintf("raise the node's limit for %s to %d", driver, count.total())
	}
	return framework.Detail{Text: text, Fix: fix, Effort: float64(excess) / float64(max(count.added, 1))}
}

// missingClaim rules out every node. It is a filter so that VolumeBinding, which comes later and knows more, words the rejection.
type missingClaim string

func (missingClaim) Check(*cluster.Node) framework.Code { return -1 }

func (m missingClaim) Reasons(framework.Code) []string { return []string{string(m)} }

func (m missingClaim) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: string(m), Fix: "create the claim", Effort: 1}
}
