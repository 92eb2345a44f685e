package cluster

import "github.com/berth-scheduler/berth/eventlog"

func (c *Cluster) noteClaim(key eventlog.Key) {
	if len(c.claims) == journalLimit {
		c.claims = append(c.claims[:0], c.claims[journalLimit/2:]...)
	}
	c.claims = append(c.claims, key)
}

// ClaimsSince returns the ResourceClaims that changed after a Version, with repeats, or false if they are not known.
func (c *Cluster) ClaimsSince(version uint64) ([]eventlog.Key, bool) {
	behind := c.versions[eventlog.KindResourceClaim] - version
	if behind > uint64(len(c.claims)) {
		return nil, false
	}
	return c.claims[len(c.claims)-int(behind):], true
}
