package nodevolumelimits

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// filter's code is one for the first of its requests, two for the second, and so on.
type filter struct {
	counter
	requests []request // by the driver's name
}

// request is the pod's volumes of one driver.
type request struct {
	driver  driver
	volumes []volume
	nodes   *fullNodes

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
	f.requests = append(f.requests, r)
}

func (r *request) mayFitFullNode(slot int32) bool {
	_, sharing := slices.BinarySearch(r.sharing, slot)
	return sharing || r.ifMigrated
}

func (f *filter) Check(node *cluster.Node) framework.Code {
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
	}
	return key
}

func (*filter) Reasons(framework.Code) []string { return []string{"node(s) exceed max volume count"} }

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	r := &f.requests[code-1]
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
