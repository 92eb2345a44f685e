package volumebinding

import (
	"fmt"
	"slices"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/storage"
)

// maxCachedClaims keeps one pod with very many claims from pushing everything else out of the caches.
const maxCachedClaims = 8

// cachingFilter is a filter that cannot abort, with the means to judge many nodes quickly.
type cachingFilter struct {
	*filter
	confined bool   // the claims leave only a few nodes, which need no cache
	key      string // set when the caches are loaded
}

// fewNodes returns the slots outside which no node passes, if one of the claims leaves only a few. Otherwise it returns nil.
func (f *filter) fewNodes() []int32 {
	for _, b := range f.bound {
		if slots := fewNodesOf(f.cluster, slices.Concat(b.affinity, b.csiAffinity)); slots != nil {
			return slots
		}
	}
	for _, d := range f.delayed {
		if d.selected {
			return storage.Only(f.cluster, d.selectedNode)
		}
		if d.prebound != nil && !d.hasProvisioner() {
			return fewNodesOf(f.cluster, d.prebound.affinity)
		}
	}
	return nil
}

// fewNodesOf returns slots that include all the nodes that an affinity matches, or nil if they may be many.
func fewNodesOf(c *cluster.Cluster, nodes affinity) []int32 {
	slots := []int32{}
	for _, t := range nodes {
		in := t.narrowest(c)
		if in == nil {
			return nil
		}
		byValue := slotsByValue(c, in.Key)
		for _, value := range in.Values {
			if len(slots)+len(byValue[value]) > 1+len(c.Nodes)/16 {
				return nil
			}
			slots = append(slots, byValue[value]...)
		}
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

// slotsByValue groups the nodes by their value for a label.
func slotsByValue(c *cluster.Cluster, label string) map[string][]int32 {
	if !c.AnyNodeHas(label) {
		return nil
	}
	return cluster.DeriveFromLabels(c, label, func() map[string][]int32 {
		byValue := map[string][]int32{}
		for slot, node := range c.Nodes {
			if value, ok := node.Object.Labels[label]; ok {
				byValue[value] = append(byValue[value], int32(slot))
			}
		}
		return byValue
	})
}

// RejectionKey also loads the caches. It is empty for claims that are unlike those of any other pod.
func (f *cachingFilter) RejectionKey() string {
	prebound := slices.ContainsFunc(f.delayed, func(d *delayedClaim) bool { return d.prebound != nil })
	if f.key != "" || f.confined || prebound || len(f.bound)+len(f.delayed) > maxCachedClaims {
		return f.key
	}
	c := f.cluster
	for _, b := range f.bound {
		key := b.affinity.key() + b.inTreePlugin + b.csiAffinity.key()
		csiNodes := c.Version(eventlog.KindCSINode)
		b.reachable = storage.CacheByNode[bool](c, key, csiNodes)
		f.key += fmt.Sprintln(key, csiNodes)
	}
	for _, d := range f.delayed {
		f.key += d.loadCaches()
	}
	return f.key
}

// loadCaches returns the claim's part of the rejection key.
func (d *delayedClaim) loadCaches() string {
	c := d.cluster
	volumes := volumeIndexOf(c)
	requirements := d.requirements()
	classes, capacities := c.Version(eventlog.KindStorageClass), c.Version(eventlog.KindCSIStorageCapacity)
	if d.free != nil {
		d.largestByNode = storage.CacheByNode[*volume](c, requirements, volumes.freed)
	}
	d.allowedByNode = storage.CacheByNode[bool](c, "class "+d.class.Name, classes)
	if d.tracksCapacity {
		d.capacityByNode = storage.CacheByNode[*capacity](c, d.class.Name, capacities)
	}
	// A depleted volume undoes no rejection. It is in the key so that the core learns of the new ones that it causes.
	return fmt.Sprintln(requirements, d.size, d.tracksCapacity, volumes.freed, volumes.depleted, classes, capacities)
}

func (f *cachingFilter) Sift(nodes cluster.Set) []int32 {
	key := f.RejectionKey() // loads the caches
	if key == "" {
		return storage.Sift(f, nodes)
	}
	for _, b := range f.bound {
		reaches := func(slot int32) bool { return b.check(f.cluster, f.cluster.Nodes[slot]) == 0 }
		nodes.Slots = cluster.Keep(nodes.Slots, func(slot int32) bool { return b.reachable.Get(slot, reaches) })
	}
	searching := 0
	for _, d := range f.delayed {
		nodes.Slots = cluster.Keep(nodes.Slots, func(slot int32) bool { return d.hasFreeVolume(slot) || d.checkProvisioning(slot) == 0 })
		if d.free != nil {
			searching++
		}
	}
	if searching > 1 {
		return storage.Sift(f, nodes) // claims that each find a volume may all have found the same one
	}
	return nodes.Slots
}

// hasFreeVolume reports whether the node in a slot reaches a free volume that suits the claim.
func (d *delayedClaim) hasFreeVolume(slot int32) bool {
	if d.free == nil {
		return false
	}
	largest := d.largestByNode.Get(slot, d.largestAt)
	if largest != nil && largest.outdated {
		d.largestByNode.Forget(slot)
		largest = d.largestByNode.Get(slot, d.largestAt)
	}
	return largest != nil && largest.size >= d.size
}

// largestAt returns the largest free volume that the node in a slot reaches and that suits the claim, size aside, or nil.
func (d *delayedClaim) largestAt(slot int32) (largest *volume) {
	node := d.cluster.Nodes[slot]
	for list := range d.free.near(node.Object.Labels) {
		for _, v := range slices.Backward(list[:d.trim(list).end]) {
			if largest != nil && v.compare(largest) < 0 {
				break
			}
			if d.mismatch(v) == "" && v.affinity.matches(node.Object.Labels) {
				largest = v
			}
		}
	}
	if largest != nil {
		largest.largestOnMany = largest.largestOnMany || largest.largestOn != nil && largest.largestOn != node
		largest.largestOn = node
	}
	return largest
}
