package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
)

// matches is the answer of /api/v1/pods.
type matches struct {
	moment
	Total int     `json:"total"`
	Pods  []match `json:"pods"` // those of exactly that name, then the latest
}

// match is a pod from anywhere in the log, and how it stands at the moment.
type match struct {
	eventlog.Ref
	Owner  string `json:"owner,omitempty"`
	Status string `json:"status"` // future, pending, placed, finished or deleted
	Node   string `json:"node,omitempty"`
}

func (r *reading) search(ctx context.Context, query url.Values) (*matches, error) {
	limit, err := number(query, "limit", 100, 1, 1000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	text := strings.TrimSpace(query.Get("q"))
	words := strings.Fields(strings.ToLower(text))
	m := &matches{moment: at, Pods: []match{}}
	var others []match

	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, l := range slices.Backward(r.history.pods.all) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !l.hasAll(words) {
			continue
		}
		list := &others
		if l.Name == text || l.String() == text {
			list = &m.Pods
		}
		m.Total++
		if len(*list) < int(limit) {
			*list = append(*list, l.at(at.Seq))
		}
	}
	m.Pods = append(m.Pods, others[:min(len(others), int(limit)-len(m.Pods))]...)
	return m, nil
}

// hasAll reports whether each word is part of the pod's name or owner, or is its UID.
func (l *indexedPod) hasAll(words []string) bool {
	text := strings.ToLower(l.Namespace + "/" + l.Name + " " + l.owner)
	return !slices.ContainsFunc(words, func(word string) bool { return word != string(l.UID) && !strings.Contains(text, word) })
}

func (l *indexedPod) at(seq uint64) match {
	m := match{Ref: l.Ref, Owner: l.owner, Status: "pending"}
	if l.placed <= seq {
		m.Node = l.node
	}
	switch {
	case seq < l.added:
		m.Status = "future"
	case l.deleted != 0 && l.deleted <= seq:
		m.Status = "deleted"
	case l.finished != 0 && l.finished <= seq:
		m.Status = "finished"
	case l.holds(seq) != "":
		m.Status = "placed"
	default:
		m.Node = ""
	}
	return m
}
