package volumebinding

import (
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// fault is a set of reasons. A code is its negative, because no eviction moves a volume.
type fault uint8

const (
	outOfReach fault = 1 << iota
	noVolume
	noSpace
	volumeGone
	untranslatable
)

var reasons = [...]string{
	"node(s) didn't match PersistentVolume's node affinity",
	"node(s) didn't find available persistent volumes to bind",
	"node(s) did not have enough free storage",
	"node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
}

type filter struct {
	cluster *cluster.Cluster
	bound   []binding
	delayed []*delayed // those with a selected node, then the others from the smallest up
	matches []*volume  // for each of delayed, what the last settle found; nil is to be provisioned
	taken   volumeSet  // settle's scratch: the matches of the claims before

	predecessors map[int]int // indexes into delayed
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	boundFault, _ := f.checkBound(node)
	if boundFault == untranslatable {
		return framework.Abort
	}
	delayedFault, _ := f.settle(node)
	return -framework.Code(boundFault | delayedFault)
}

// checkBound returns the first of the bound claims that fails on a node.
func (f *filter) checkBound(node *cluster.Node) (fault, *binding) {
	for i := range f.bound {
		b := &f.bound[i]
		switch r, err := b.reachOn(f.cluster, node); {
		case b.missing:
			return volumeGone, b
		case err != nil:
			return untranslatable, b
		case !r.covers(node.Object.Labels):
			return outOfReach, b
		}
	}
	return 0, nil
}

// settle fills in matches, or returns the first of the delayed claims that fails on a node.
func (f *filter) settle(node *cluster.Node) (fault, *delayed) {
	for _, d := range f.delayed {
		if d.selected && d.selectedNode != node.Name {
			return noVolume, d
		}
	}
	clear(f.taken)
	for i, d := range f.delayed {
		f.matches[i] = f.match(i, node)
		if f.matches[i] != nil {
			if i < len(f.delayed)-1 {
				f.taken[f.matches[i].PersistentVolume] = true
			}
			continue
		}
		if failed := d.provision(node.Object.Labels); failed != 0 {
			return failed, d
		}
	}
	return 0, nil
}

// match finds a volume for one of the delayed claims, once those before it have theirs.
func (f *filter) match(i int, node *cluster.Node) *volume {
	d := f.delayed[i]
	before, follows := f.predecessors[i]
	if !follows {
		return d.match(node.Object.Labels, f.taken, nil)
	}
	// What a smaller claim with the same wishes passed over will not do for this one either.
	if f.matches[before] == nil {
		return nil
	}
	return d.match(node.Object.Labels, f.taken, f.matches[before])
}

// predecessorsOf maps each claim that looks among the free volumes to the last one before it with the same wishes.
func predecessorsOf(claims []*delayed) map[int]int {
	if len(claims) < 2 {
		return nil
	}
	predecessors, last := map[int]int{}, map[string]int{}
	for i, d := range claims {
		if d.free == nil {
			continue
		}
		wishes := d.wishes()
		if before, known := last[wishes]; known {
			predecessors[i] = before
		}
		last[wishes] = i
	}
	return predecessors
}

func (*filter) Reasons(code framework.Code) (texts []string) {
	for bit, text := range reasons {
		if -code&(1<<bit) != 0 {
			texts = append(texts, text)
		}
	}
	return texts
}

func (f *filter) Choose(node *cluster.Node, decision *eventlog.Decision) {
	f.settle(node)
	for i, d := range f.delayed {
		choice := eventlog.VolumeChoice{Claim: d.ref}
		if v := f.matches[i]; v != nil {
			choice.Volume = v.Name
		}
		decision.Volumes = append(decision.Volumes, choice)
	}
}
