// Package lists has the two operations on slices that the reports need and package slices lacks.
// Its names may change between releases.
package lists

// Map returns what convert makes of each item, in order. The result is never nil.
func Map[Item, Result any](items []Item, convert func(Item) Result) []Result {
	results := make([]Result, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

// GroupBy puts the items that have the same key together. The groups are in the order of their first items, and
// none is empty.
func GroupBy[List ~[]Item, Item any, Key comparable](items List, keyOf func(Item) Key) (groups []List) {
	places := map[Key]int{}
	for _, item := range items {
		key := keyOf(item)
		if place, known := places[key]; known {
			groups[place] = append(groups[place], item)
		} else {
			places[key] = len(groups)
			groups = append(groups, List{item})
		}
	}
	return groups
}
