package volumebinding

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// conflict is a set of reasons against a node. A code is its negative, because no eviction moves a volume.
type conflict uint8

const (
	wrongNode conflict = 1 << iota
	noVolume
	noSpace
	volumeMissing
	untranslatable
)

// reasons has kube-scheduler's words for each bit of a conflict.
var reasons = [...]string{
	"node(s) didn't match PersistentVolume's node affinity",
	"node(s) didn't find available persistent volumes to bind",
	"node(s) did not have enough free storage",
	"node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
}

type filter struct {
	cluster *cluster.Cluster
	bound   []*boundClaim
	delayed []*delayedClaim // those with a selected node, then the others from the smallest up
	// predecessors maps a delayed claim to the last one before it with the same requirements, by index.
	predecessors map[int]int

	// findVolumes leaves its result here: a volume for each delayed claim, or nil if one is to be provisioned.
	matches []*volume
	taken   volumeSet

	allVolumes classIndex[*volume] // for explanations; built on first use
}

func newFilter(c *cluster.Cluster, claims []*corev1.PersistentVolumeClaim) (*filter, error) {
	f := &filter{cluster: c, taken: volumeSet{}}
	var unselected []*delayedClaim
	for _, claim := range claims {
		if isBound(claim) {
			f.bound = append(f.bound, newBoundClaim(c, claim))
			continue
		}
		d, err := newDelayedClaim(c, claim)
		switch {
		case err != nil:
			return nil, err
		case d.selected:
			f.delayed = append(f.delayed, d)
		default:
			unselected = append(unselected, d)
		}
	}
	slices.SortStableFunc(unselected, func(a, b *delayedClaim) int { return cmp.Compare(a.size, b.size) })
	f.delayed = append(f.delayed, unselected...)
	f.predecessors = predecessorsOf(f.delayed)
	f.matches = make([]*volume, len(f.delayed))
	return f, nil
}

func predecessorsOf(claims []*delayedClaim) map[int]int {
	if len(claims) < 2 {
		return nil
	}
	predecessors, last := map[int]int{}, map[string]int{}
	for i, d := range claims {
		if d.free == nil {
			continue
		}
		requirements := d.requirements()
		if before, known := last[requirements]; known {
			predecessors[i] = before
		}
		last[requirements] = i
	}
	return predecessors
}

func (f *filter) Check(node *cluster.Node) framework.Code {
	boundConflict, _ := f.checkBound(node)
	if boundConflict == untranslatable {
		return framework.Abort
	}
	delayedConflict, _ := f.findVolumes(node)
	return -framework.Code(boundConflict | delayedConflict)
}

// checkBound returns the first of the bound claims that fails on a node.
func (f *filter) checkBound(node *cluster.Node) (conflict, *boundClaim) {
	for _, b := range f.bound {
		if failed := b.check(f.cluster, node); failed != 0 {
			return failed, b
		}
	}
	return 0, nil
}

// findVolumes fills in matches, or returns the first of the delayed claims that fails on a node.
func (f *filter) findVolumes(node *cluster.Node) (conflict, *delayedClaim) {
	for _, d := range f.delayed {
		if d.selected && d.selectedNode != node.Name {
			return noVolume, d
		}
	}
	clear(f.taken)
	for i, d := range f.delayed {
		f.matches[i] = f.match(i, node)
		if f.matches[i] == nil {
			if failed := d.checkProvisioning(int32(node.Slot)); failed != 0 {
				return failed, d
			}
		} else if i < len(f.delayed)-1 {
			f.taken[f.matches[i].PersistentVolume] = true
		}
	}
	return 0, nil
}

// match finds a volume for one of the delayed claims, once those before it have theirs.
func (f *filter) match(i int, node *cluster.Node) *volume {
	// What a smaller claim with the same requirements passed over will not do for this one either.
	var from *volume
	if before, follows := f.predecessors[i]; follows {
		from = f.matches[before]
		if from == nil {
			return nil
		}
	}
	return f.delayed[i].match(node, f.taken, from)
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
	f.findVolumes(node)
	for i, d := range f.delayed {
		choice := eventlog.VolumeChoice{Claim: d.ref}
		if v := f.matches[i]; v != nil {
			choice.Volume = v.Name
		}
		decision.Volumes = append(decision.Volumes, choice)
	}
}
