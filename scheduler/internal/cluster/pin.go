package cluster

// unused is what has lost its last user while the cluster was pinned.
type unused struct {
	shapes  map[*Shape]struct{}
	cohorts map[*Cohort]struct{}
	nodes   map[*Node]struct{}
}

// Pin keeps every shape, cohort and node until Unpin, used or not. Their addresses are the keys of caches and
// of the queue's wait sets, so a pod that a trial removes must get the same ones when it is put back.
func (c *Cluster) Pin() {
	c.pinned = true
	if c.unused.shapes == nil {
		c.unused = unused{shapes: map[*Shape]struct{}{}, cohorts: map[*Cohort]struct{}{}, nodes: map[*Node]struct{}{}}
	}
}

// Unpin drops what only Pin has kept.
func (c *Cluster) Unpin() {
	c.pinned = false
	for shape := range c.unused.shapes {
		c.dropShapeIfUnused(shape)
	}
	for cohort := range c.unused.cohorts {
		c.dropCohortIfUnused(cohort)
	}
	for node := range c.unused.nodes {
		c.dropIfUnused(node)
	}
	clear(c.unused.shapes)
	clear(c.unused.cohorts)
	clear(c.unused.nodes)
}
