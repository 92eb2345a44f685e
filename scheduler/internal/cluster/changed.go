package cluster

import "github.com/berth-scheduler/berth/eventlog"

// keyJournal lists the last objects of one kind that changed. Like a Journal, it has a fixed bound.
type keyJournal []eventlog.Key

// noteChanged adds one key for each step of the kind's Version, which is how ChangedSince finds its place.
func (c *Cluster) noteChanged(kind eventlog.Kind, key eventlog.Key) {
	keys := c.changed[kind]
	if len(keys) == journalLimit {
		keys = append(keys[:0], keys[journalLimit/2:]...)
	}
	c.changed[kind] = append(keys, key)
}

// ChangedSince returns the objects of a kind that changed after a Version, with
// repeats, or false if they are not known. They are never known for pods and nodes.
func (c *Cluster) ChangedSince(kind eventlog.Kind, version uint64) ([]eventlog.Key, bool) {
	keys := c.changed[kind]
	behind := c.versions[kind] - version
	if behind > uint64(len(keys)) {
		return nil, false
	}
	return keys[len(keys)-int(behind):], true
}
