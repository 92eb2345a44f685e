package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/scheduler"
)

const maxNodePods = 1000

// node is the answer of /api/v1/node.
type node struct {
	moment
	Name      string             `json:"name"`
	Node      *census.Node       `json:"node"` // null if there is none of that name at the moment
	Labels    map[string]string  `json:"labels,omitempty"`
	Pods      []census.Pod       `json:"pods"`
	Answer    []string           `json:"answer"`
	TurnsAway []incident.Refusal `json:"turnsAway"`
	Nominated []census.Pending   `json:"nominated"`
	History   []entry            `json:"history"` // up to the moment, the latest first
	// Earlier says that the log holds more history than is given.
	Earlier bool `json:"earlier"`
}

// entry is a line of a node's history.
type entry struct {
	store.Moment
	What   string        `json:"what"` // found, added, changed or deleted; for a pod, placed, left or evicted
	Pod    *eventlog.Ref `json:"pod,omitempty"`
	Text   string        `json:"text,omitempty"`
	Author string        `json:"author,omitempty"`
}

func (r *reading) node(ctx context.Context, query url.Values) (*node, error) {
	name := r.nodeNamed(query.Get("name"))
	limit, err := number(query, "limit", 50, 1, 1000)
	if name == "" {
		err = badRequest(errors.New("name is missing"))
	}
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	n := &node{moment: at, Name: name, Answer: []string{}, TurnsAway: []incident.Refusal{}, History: []entry{}}
	if err := r.states.with(ctx, at.Seq, func(core *scheduler.Core) { n.describe(core, name) }); err != nil {
		return nil, err
	}
	request := incident.NodeRequest{Name: name, At: strconv.FormatUint(at.Seq, 10), Now: time.Now(), Core: r.states.options}
	if at.Seq > maxStretchEvents {
		request.Since = at.Seq - maxStretchEvents + 1
	}
	story, err := incident.ExplainNode(ctx, r.source, request)
	if err == nil {
		n.tell(story, int(limit))
		n.Earlier = n.Earlier || request.Since > story.Coverage.Log.Oldest.Seq+1
		return n, nil
	}
	if !errors.Is(err, explain.ErrNotFound) {
		return nil, err
	}
	if known, like := r.knowsNode(name); !known && len(n.Pods) == 0 {
		return nil, withStatus(http.StatusNotFound, explain.WithMeant(errors.Newf("the log knows no node %q", name), like))
	}
	return n, nil
}

func (n *node) tell(story *incident.NodeStory, limit int) {
	n.Answer = story.Answer
	n.TurnsAway = story.TurnsAway
	all := slices.Concat(story.Life, story.Moves)
	slices.SortFunc(all, func(a, b incident.NodeEvent) int { return cmp.Compare(b.Seq, a.Seq) })
	n.Earlier = len(all) > limit
	for _, e := range cut(all, paging{limit: limit}) {
		n.History = append(n.History, entryOf(e))
	}
}

func entryOf(e incident.NodeEvent) entry {
	line := entry{Moment: e.Moment, What: e.What, Text: e.Text, Author: e.Author}
	if namespace, name, isPod := strings.Cut(e.Pod, "/"); isPod {
		line.Pod = &eventlog.Ref{Key: eventlog.Key{Namespace: namespace, Name: name}, UID: e.UID}
	}
	switch {
	case e.Eviction != nil:
		line.What = "evicted"
	case e.What == "came":
		line.What = "placed"
	}
	return line
}

func (n *node) describe(core *scheduler.Core, name string) {
	taken := census.Take(core, n.AsOf, census.Filter{Node: filter.Pattern(name)})
	n.Pods = taken.Pods[:min(len(taken.Pods), maxNodePods)]
	n.Nominated = taken.Pending[:min(len(taken.Pending), maxNodePods)]
	if object := core.State().Node(name); object != nil {
		n.Node = &taken.Nodes[0]
		n.Labels = object.Labels
	}
}
