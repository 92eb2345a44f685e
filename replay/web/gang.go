package web

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/explain"
)

const domainsInPage = 50

// gang is the answer of /api/v1/gang: what berth explain podgroup/NAME says of the group.
type gang struct {
	moment
	Gang        *explain.Gang   `json:"gang"`
	DomainCount int             `json:"domainCount"`
	Needs       int             `json:"needs"` // its minimum when the domains were compared
	Label       string          `json:"label,omitempty"`
	Advice      []advice.Advice `json:"advice,omitempty"`
	Members     []explain.Other `json:"members"`
	MoreMembers int             `json:"moreMembers,omitempty"`
}

func (r *reading) gang(ctx context.Context, query url.Values) (*gang, error) {
	asked, err := pagingOf(query, domainsInPage, 5000)
	if err != nil {
		return nil, err
	}
	at, err := r.moment(ctx, query)
	if err != nil {
		return nil, err
	}
	request, err := gangRequest(query)
	if err != nil {
		return nil, badRequest(err)
	}
	request.At = at.Seq
	request.Now = at.AsOf
	story, err := explain.New(r.source.Log, r.states.options).Explain(ctx, request)
	if err == nil && story.Gang == nil {
		err = errors.Mark(errors.Newf("%s is no gang", query.Get("name")), explain.ErrNotFound)
	}
	if errors.Is(err, explain.ErrNotFound) {
		return nil, withStatus(http.StatusNotFound, errors.Newf("%v", err)) // Its candidates are targets, which this view does not take.
	}
	if err != nil {
		return nil, err
	}
	return gangOf(story, at, asked), nil
}

// gangRequest reads ?name=, which is NAMESPACE/NAME, and ?kind=, which may be left out.
func gangRequest(query url.Values) (explain.Request, error) {
	namespace, name, hasNamespace := strings.Cut(query.Get("name"), "/")
	if !hasNamespace {
		name = namespace
		namespace = metav1.NamespaceDefault
	}
	if name == "" {
		return explain.Request{}, errors.New("name is missing")
	}
	word := "podgroup"
	if kind, known := eventlog.ParseKind(query.Get("kind")); known && kind.IsGroup() {
		word += "." + kind.Resource().Group
	}
	return explain.Request{Target: word + "/" + name, Namespace: namespace}, nil
}

func gangOf(story *explain.Story, at moment, domains paging) *gang {
	g := &gang{moment: at, Gang: story.Gang, DomainCount: len(story.Gang.Domains), Advice: story.Advice, Members: []explain.Other{}, MoreMembers: story.MoreOthers}
	g.Gang.Domains = cut(g.Gang.Domains, domains)
	if p := story.Gang.Placement; p != nil {
		g.Needs = p.Minimum
		g.Label = p.TopologyKey
	}
	if pod := story.Facts.Pod; pod != nil {
		g.Members = append(g.Members, explain.Other{Ref: eventlog.RefOf(pod), Fate: story.Fate, Node: story.Facts.Node, Time: story.Facts.Since})
	}
	g.Members = append(g.Members, story.Others...)
	return g
}
