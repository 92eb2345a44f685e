package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/words"
	"github.com/berth-scheduler/berth/scheduler"
)

// workloads is the answer of /api/v1/workloads.
type workloads struct {
	moment
	Total     int            `json:"total"`
	Workloads []census.Tally `json:"workloads"` // the neediest first
}

func (r *reading) workloads(ctx context.Context, query url.Values) (*workloads, error) {
	asked, err := pagingOf(query, 100, 5000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, atErr); err != nil {
		return nil, err
	}
	var all []census.Tally
	if err := r.states.with(ctx, at.Seq, func(core *scheduler.Core) { all = census.Tallies(core.State()) }); err != nil {
		return nil, err
	}
	text := strings.ToLower(strings.TrimSpace(query.Get("q")))
	all = slices.DeleteFunc(all, func(w census.Tally) bool { return !strings.Contains(strings.ToLower(w.Kind+" "+w.String()), text) })
	slices.SortStableFunc(all, func(a, b census.Tally) int { return cmp.Compare(need(b), need(a)) })
	return &workloads{moment: at, Total: len(all), Workloads: cut(all, asked)}, nil
}

// need counts the pods that are pending or on dead nodes. A workload that wants pods and has none is worse off than any other.
func need(w census.Tally) int {
	if len(w.Pods) == 0 {
		return math.MaxInt
	}
	return w.Pods[census.OutcomePending] + w.Pods[census.OutcomeOnDeadNode]
}

// workload is the answer of /api/v1/workload.
type workload struct {
	moment
	*explain.Workload
	Outcomes map[census.Outcome]int `json:"outcomes"`
	Zones    map[string]int         `json:"zones"` // the placed pods on nodes that are up
	// Advice and Gang are those of the example of the commonest reason.
	Advice []advice.Advice `json:"advice,omitempty"`
	Gang   *census.Group   `json:"gang,omitempty"`
	Total  int             `json:"total"` // of the pods with ?outcome=
	Pods   []member        `json:"pods"`
}

// member is one of a workload's pods, with its wait as the commands write it.
type member struct {
	census.Member
	Wait string `json:"wait,omitempty"`
}

// workloadNamed reads ?kind=, which may be short as for kubectl, and ?name=, which is NAMESPACE/NAME.
func workloadNamed(query url.Values) (namespace string, owner store.Owner, err error) {
	namespace, name, hasNamespace := strings.Cut(query.Get("name"), "/")
	if !hasNamespace {
		name = namespace
		namespace = metav1.NamespaceDefault
	}
	owner = store.Owner{Kind: cmp.Or(explain.KindNamed(query.Get("kind")), query.Get("kind")), Name: name}
	if owner.Kind == "" || owner.Name == "" {
		return "", owner, badRequest(errors.WithHint(errors.New("kind or name is missing"), "Give them as in kind=Deployment&name=shop/web."))
	}
	return namespace, owner, nil
}

func (r *reading) workload(ctx context.Context, query url.Values) (*workload, error) {
	namespace, owner, err := workloadNamed(query)
	asked, pagingErr := pagingOf(query, 100, 5000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, pagingErr, atErr); err != nil {
		return nil, err
	}
	w := &workload{moment: at}
	var members []census.Member
	err = r.states.with(ctx, at.Seq, func(core *scheduler.Core) {
		w.Workload = explain.WorkloadOf(core, namespace, owner, at.AsOf)
		members = census.MembersOf(core, namespace, owner, at.AsOf)
	})
	if err != nil {
		return nil, err
	}
	explainer := explain.New(r.source.Log, r.states.options)
	if w.Wanted == nil && len(members) == 0 {
		// One that had pods at another moment keeps its view, so that the timeline can be dragged to there.
		if _, _, err := explainer.Find(ctx, owner.Kind+"/"+owner.Name, namespace); errors.Is(err, explain.ErrNotFound) {
			return nil, withStatus(http.StatusNotFound, errors.Newf("the log knows no %s %s/%s at this moment", owner.Kind, namespace, owner.Name))
		}
	}
	w.list(members, census.Outcome(query.Get("outcome")), asked)
	if len(w.Reasons) > 0 {
		story, err := explainer.Explain(ctx, explain.Request{Target: "pod/" + w.Reasons[0].Example, Namespace: namespace, At: at.Seq, Now: at.AsOf})
		if err != nil {
			return nil, err
		}
		w.Advice = story.Advice
		if story.Gang != nil {
			w.Gang = &story.Gang.Group
		}
	}
	return w, nil
}

// list counts all of the members, and keeps a part of those with an outcome. "" stands for any.
func (w *workload) list(members []census.Member, outcome census.Outcome, asked paging) {
	w.Outcomes = map[census.Outcome]int{}
	w.Zones = map[string]int{}
	for _, m := range members {
		w.Outcomes[m.Outcome]++
		if m.Outcome == census.OutcomePlaced {
			w.Zones[m.Zone]++
		}
	}
	members = slices.DeleteFunc(members, func(m census.Member) bool { return outcome != "" && m.Outcome != outcome })
	w.Total = len(members)
	w.Pods = []member{}
	for _, m := range cut(members, asked) {
		row := member{Member: m}
		if m.Outcome == census.OutcomePending {
			row.Wait = words.Wait(m.WaitSeconds)
		}
		w.Pods = append(w.Pods, row)
	}
}

// spread is the answer of /api/v1/spread.
type spread struct {
	*incident.Spread
	Axis  string   `json:"axis"` // that suits the log
	Notes []string `json:"notes,omitempty"`
}

func (r *reading) spread(ctx context.Context, query url.Values) (*spread, error) {
	namespace, owner, err := workloadNamed(query)
	s, stretchErr := r.stretchInView(ctx, url.Values{"from": {query.Get("from")}, "to": {query.Get("to")}})
	if err := cmp.Or(err, stretchErr); err != nil {
		return nil, err
	}
	followed, err := incident.SpreadOf(ctx, r.source, s.query, namespace, owner)
	if err != nil {
		return nil, err
	}
	answer := &spread{Spread: followed}
	if s.shortened != "" {
		answer.Notes = []string{s.shortened}
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	answer.Axis = r.history.fittingAxis()
	return answer, nil
}
