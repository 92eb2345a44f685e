package trim

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RecentManager is a field manager that wrote in the last second in which any did. Managed fields keep no finer time.
type RecentManager struct {
	manager string
	part    string // the subresource; a manager has an entry for each
	second  int64  // 0 for an entry that has no time, as the scale subresource leaves
	fields  int    // the size of what it owns
}

// RecentManagers returns the managers that may have made the last change to an object.
func RecentManagers(object metav1.Object) (recent []RecentManager) {
	for _, entry := range object.GetManagedFields() {
		manager := RecentManager{manager: entry.Manager, part: entry.Subresource, fields: entry.FieldsV1.Size()}
		if entry.Time != nil {
			manager.second = entry.Time.Unix()
		}
		recent = append(recent, manager)
	}
	newest := newestSecond(recent)
	return slices.DeleteFunc(recent, func(m RecentManager) bool { return m.second != 0 && m.second < newest })
}

func newestSecond(managers []RecentManager) (newest int64) {
	for _, m := range managers {
		newest = max(newest, m.second)
	}
	return newest
}

// LastManager names who made the change from one version of an object to the very next, or nobody rather than the wrong party.
//
// The proof is an entry that is newer or larger than before. Deletions, bindings, evictions and removals of a field
// leave none, so the newest entry is then that of some earlier change.
func LastManager(recent, before []RecentManager) string {
	earlier := newestSecond(before)
	author := ""
	for _, m := range recent {
		unchanged := slices.ContainsFunc(before, func(b RecentManager) bool {
			return b.manager == m.manager && b.part == m.part && b.second == m.second && b.fields >= m.fields
		})
		// An old entry becomes the newest when a later manager loses its last field.
		old := m.second != 0 && m.second < earlier
		if unchanged || old {
			continue
		}
		if author != "" && author != m.manager {
			return ""
		}
		author = m.manager
	}
	return author
}

// creator names who made an object, which its managed fields prove only while nobody else has any.
func creator(object metav1.Object) string {
	entries := object.GetManagedFields()
	main := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "" })
	if main < 0 || slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager != entries[main].Manager }) {
		return ""
	}
	return entries[main].Manager
}
