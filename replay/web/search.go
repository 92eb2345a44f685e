package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-scheduler/berth/eventlog"
)

// maxNamesOffered bounds a list of names that is shown beside an answer.
const maxNamesOffered = 50

// matches is the answer of /api/v1/pods.
type matches struct {
	moment
	Total int      `json:"total"`
	Pods  []match  `json:"pods"`            // those of exactly that name, then the latest
	Nodes []string `json:"nodes,omitempty"` // whose names hold the text
}

// match is a pod from anywhere in the log, and how it stands at the moment.
type match struct {
	eventlog.Ref
	Owner       string        `json:"owner,omitempty"`
	Status      string        `json:"status"` // future, pending, placed, terminating, finished or deleted
	Node        string        `json:"node,omitempty"`
	PreemptedBy *eventlog.Ref `json:"preemptedBy,omitempty"`
}

func (r *reading) search(ctx context.Context, query url.Values) (*matches, error) {
	asked, err := pagingOf(query, 100, 1000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	text := strings.TrimSpace(query.Get("q"))
	words := strings.Fields(strings.ToLower(text))
	var exact, others []*indexedPod

	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, l := range slices.Backward(r.history.pods.all) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch {
		case !l.hasAll(words):
		case strings.EqualFold(l.Name, text) || strings.EqualFold(l.String(), text):
			exact = append(exact, l)
		default:
			others = append(others, l)
		}
	}
	m := &matches{moment: at, Total: len(exact) + len(others), Pods: []match{}}
	for _, l := range cut(append(exact, others...), asked) {
		m.Pods = append(m.Pods, l.at(at.Seq))
	}
	if text != "" {
		m.Nodes = cut(r.history.nodesLike(text), paging{limit: maxNamesOffered})
	}
	return m, nil
}

// victimWords find every pod that was preempted.
var victimWords = []string{"victim", "victims", "preempted", "evicted"}

// hasAll reports whether each word, in lower case, is part of the pod's name or owner, or stands for the pod as a whole.
func (l *indexedPod) hasAll(words []string) bool {
	text := strings.ToLower(l.Namespace + "/" + l.Name + " " + l.owner)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) && !l.answersTo(word) })
}

// answersTo reports whether a word is the pod's UID or node or, for a victim, says so or is part of its preemptor's name.
func (l *indexedPod) answersTo(word string) bool {
	if strings.EqualFold(word, string(l.UID)) || strings.EqualFold(word, l.node) {
		return true
	}
	return l.preemptor != nil && (slices.Contains(victimWords, word) || strings.Contains(strings.ToLower(l.preemptor.String()), word))
}

func (l *indexedPod) at(seq uint64) match {
	m := match{Ref: l.Ref, Owner: l.owner, Status: "pending"}
	if l.placed <= seq {
		m.Node = l.node
	}
	if l.preempted <= seq {
		m.PreemptedBy = l.preemptor
	}
	switch {
	case seq < l.added:
		m.Status = "future"
	case l.deleted != 0 && l.deleted <= seq:
		m.Status = "deleted"
	case l.finished != 0 && l.finished <= seq:
		m.Status = "finished"
	case l.terminating != 0 && l.terminating <= seq:
		m.Status = "terminating"
		m.Node = l.holds(seq)
	case l.holds(seq) != "":
		m.Status = "placed"
	default:
		m.Node = ""
	}
	return m
}
