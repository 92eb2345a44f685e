package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/filter"
	"github.com/berth-scheduler/berth/scheduler"
)

const maxNodePods = 1000

// node is the answer of /api/v1/node.
type node struct {
	moment
	Name      string            `json:"name"`
	Node      *census.Node      `json:"node"` // null if there is none of that name at the moment
	Labels    map[string]string `json:"labels,omitempty"`
	Pods      []census.Pod      `json:"pods"`
	Nominated []census.Pending  `json:"nominated"`
	History   []entry           `json:"history"` // up to the moment, the latest first
	// Earlier says that the log holds more history than is given.
	Earlier bool `json:"earlier"`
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
	n := &node{moment: at, Name: name}
	if err := r.states.with(ctx, at.Seq, func(core *scheduler.Core) { n.describe(core, name) }); err != nil {
		return nil, err
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	nodes := &r.history.nodes
	n.History, n.Earlier = nodes.to(name, at.Seq, int(limit))
	if n.Node == nil && len(n.Pods) == 0 && !slices.ContainsFunc(nodes.all, func(v nodeEntry) bool { return v.node == name }) {
		like := cut(r.history.nodesLike(name), paging{limit: maxNamesOffered})
		return nil, withStatus(http.StatusNotFound, explain.WithMeant(errors.Newf("the log knows no node %q", name), like))
	}
	return n, nil
}

func (n *node) describe(core *scheduler.Core, name string) {
	taken := census.Take(core, n.AsOf, census.Filter{Node: filter.Pattern(name)})
	n.Pods = taken.Pods[:min(len(taken.Pods), maxNodePods)]
	n.Nominated = taken.Pending[:min(len(taken.Pending), maxNodePods)]
	if object := projector.Find[*corev1.Node](core.State(), eventlog.KindNode, "", name); object != nil {
		n.Node = &taken.Nodes[0]
		n.Labels = object.Labels
	}
}
