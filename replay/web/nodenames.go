package web

import (
	"maps"
	"slices"
	"strings"
)

// nodesLike returns the log's nodes whose names hold a text, in any case: those that equal it, then the others in order.
func (h *history) nodesLike(text string) []string {
	equal, others := []string{}, []string{}
	text = strings.ToLower(text)
	for _, name := range slices.Sorted(maps.Keys(h.nodeNames)) {
		switch lower := strings.ToLower(name); {
		case lower == text:
			equal = append(equal, name)
		case strings.Contains(lower, text):
			others = append(others, name)
		}
	}
	return append(equal, others...)
}

// nodeNamed corrects the case of a node's name.
func (r *reading) nodeNamed(name string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if name == "" || r.history.nodeNames[name] {
		return name
	}
	if like := r.history.nodesLike(name); len(like) > 0 && strings.EqualFold(like[0], name) {
		return like[0]
	}
	return name
}

// knowsNode reports whether the log has held a node of that name, at any moment.
func (r *reading) knowsNode(name string) (known bool, like []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.history.nodeNames[name] {
		return true, nil
	}
	return false, cut(r.history.nodesLike(name), paging{limit: maxNamesOffered})
}
