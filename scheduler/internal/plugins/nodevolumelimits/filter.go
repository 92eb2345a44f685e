package nodevolumelimits

import (
	"fmt"
	"slices"

	"k8s.io/csi-translation-lib/plugins"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// filter's code is one for the first of its drivers, two for the second, and so on.
type filter struct {
	cluster     *cluster.Cluster
	wanted      []volume
	drivers     []driver // of wanted, sorted
	mounts      *storage.Mounts
	attachments *attachments
	scratch     []volume
	counted     map[volume]bool // scratch too
}

// tally is one driver's volumes on one node.
type tally struct {
	used     int // by the node's pods
	attached int // further ones, which only a VolumeAttachment keeps there
	added    int // by the pod
}

func (t tally) total() int { return t.used + t.attached + t.added }

func (f *filter) Check(node *cluster.Node) framework.Code {
	for i := range f.drivers {
		limit := f.drivers[i].limit(node)
		if limit == unlimited || f.mounts.On(node)+len(f.attachments.byNode[node.Name])+len(f.wanted) <= limit {
			continue
		}
		if t := f.count(node, f.drivers[i].name); t.added > 0 && t.total() > limit {
			return framework.Code(i + 1)
		}
	}
	return framework.Pass
}

func (f *filter) count(node *cluster.Node, driver string) (t tally) {
	foreign := func(v volume) bool {
		return v.driver != driver || v.optIn && !storage.Migrated(storage.CSINode(f.cluster, node.Name), plugins.PortworxVolumePluginName)
	}
	present := f.scratch[:0]
	for _, pod := range node.Pods {
		present = appendVolumes(present, f.cluster, pod)
	}
	present = distinct(slices.DeleteFunc(present, foreign))
	t.used = len(present)
	clear(f.counted)
	for _, v := range present {
		f.counted[v.identity()] = true
	}
	join := func(v volume, count *int) {
		if !foreign(v) && !f.counted[v.identity()] {
			f.counted[v.identity()] = true
			*count++
		}
	}
	for _, attachment := range f.attachments.byNode[node.Name] {
		join(ofAttachment(f.cluster, attachment), &t.attached)
	}
	for _, v := range f.wanted {
		join(v, &t.added)
	}
	f.scratch = present
	return t
}

func (*filter) Reasons(framework.Code) []string { return []string{"node(s) exceed max volume count"} }

func (f *filter) Explain(node *cluster.Node, code framework.Code) framework.Detail {
	driver, limit := f.drivers[code-1].name, f.drivers[code-1].limit(node)
	t := f.count(node, driver)
	text := fmt.Sprintf("%s volumes: wants %d more, %d of %d in use", driver, t.added, t.used+t.attached, limit)
	if t.attached > 0 {
		text += fmt.Sprintf(" (%d attached with no pod)", t.attached)
	}
	excess := t.total() - limit
	fix := fmt.Sprintf("detach %d of the node's %s volumes", excess, driver)
	if t.added > limit {
		fix = fmt.Sprintf("raise the node's limit for %s to %d", driver, t.total())
	}
	return framework.Detail{Text: text, Fix: fix, Effort: float64(excess) / float64(max(t.added, 1))}
}

// missingClaim rules out every node. It is a filter so that VolumeBinding, which comes later and knows more, words the rejection.
type missingClaim string

func (missingClaim) Check(*cluster.Node) framework.Code { return -1 }

func (m missingClaim) Reasons(framework.Code) []string { return []string{string(m)} }

func (m missingClaim) Explain(*cluster.Node, framework.Code) framework.Detail {
	return framework.Detail{Text: string(m), Fix: "create the claim", Effort: 1}
}
