package web

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/advice"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const maxSteps = 500

// pod is the answer of /api/v1/pod: what berth explain says, with a summary in the place of every node's result.
type pod struct {
	moment
	Pod      string       `json:"pod"`
	UID      types.UID    `json:"uid"`
	Fate     explain.Fate `json:"fate"`
	Owner    string       `json:"owner,omitempty"`
	Priority int32        `json:"priority"`
	Requests string       `json:"requests"`

	OnNode      string              `json:"onNode,omitempty"`
	NominatedTo string              `json:"nominatedTo,omitempty"`
	Workload    census.WorkloadName `json:"workload,omitzero"`
	Group       eventlog.GroupKey   `json:"group,omitzero"`

	Answer   []string        `json:"answer"`
	Advice   []advice.Advice `json:"advice,omitempty"`
	WhyNot   string          `json:"whyNot,omitempty"`
	Evidence *evidence       `json:"evidence,omitempty"`

	Life         []explain.Step  `json:"life"`
	OmittedSteps int             `json:"omittedSteps,omitempty"` // after the first
	Others       []explain.Other `json:"others,omitempty"`
	MoreOthers   int             `json:"moreOthers,omitempty"`
	Namesakes    []string        `json:"namesakes,omitempty"` // in other namespaces, if none was given
}

func (r *reading) pod(ctx context.Context, query url.Values) (*pod, error) {
	decision, err := number(query, "decision", 0, 1, math.MaxInt64)
	asked, pagingErr := pagingOf(query, 100, 5000)
	at, atErr := r.moment(ctx, query)
	if err := cmp.Or(err, pagingErr, atErr); err != nil {
		return nil, err
	}
	request := explain.Request{Target: cmp.Or(query.Get("uid"), query.Get("name")), At: at.Seq, Now: at.AsOf, Node: r.nodeNamed(query.Get("node"))}
	// Dragging back past a decision leaves the pod's story as it stood then.
	if decision != 0 && (decision <= at.Seq || request.Target == "") {
		request.Target = strconv.FormatUint(decision, 10)
	}
	if request.Target == "" {
		return nil, badRequest(errors.New("name, uid or decision is missing"))
	}
	story, err := explain.New(r.source.Log, r.states.options).Explain(ctx, request)
	switch {
	case err == nil:
	case !errors.Is(err, explain.ErrNotFound) || ctx.Err() != nil:
		return nil, err
	case story == nil:
		return nil, withStatus(http.StatusNotFound, err)
	default:
		// A mistyped node should not cost the reader the rest of the story.
		p := problemOf(err)
		story.WhyNot = p.Message + "\n" + p.Hint
	}
	p := podOf(story, at)
	p.Workload = r.workloadOf(ctx, story, at.Seq)
	if a := story.Evidence; a != nil {
		p.Evidence = evidenceOf(story, request.Node, r.filters(a.Profile, cmp.Or(a.Sequence, at.Seq)))
		if row := query.Get("row"); row != "" {
			p.Evidence.Opened = openRowOf(a.Nodes, row, asked)
		}
	}
	// A bare name is taken to be in the namespace default, which may not be the one that was meant.
	if story.Pod == metav1.NamespaceDefault+"/"+query.Get("name") {
		r.mu.RLock()
		defer r.mu.RUnlock()
		p.Namesakes = cut(r.history.pods.namesakes(eventlog.Key{Namespace: metav1.NamespaceDefault, Name: query.Get("name")}), paging{limit: maxNamesOffered})
	}
	return p, nil
}

// workloadOf names the workload that a story's pod belongs to. If the state cannot be had, that is the pod's own controller.
func (r *reading) workloadOf(ctx context.Context, story *explain.Story, seq uint64) census.WorkloadName {
	if w := story.Workload; w != nil {
		return census.NameOf(w.Namespace, store.Owner{Kind: w.Kind, Name: w.Name})
	}
	namespace, _, _ := strings.Cut(story.Pod, "/")
	var owner store.Owner
	owner.Kind, owner.Name, _ = strings.Cut(story.Owner, "/")
	if owner.Parent().Name != "" {
		_ = r.states.with(ctx, seq, func(core *scheduler.Core) { owner = census.NewOwners(core.State()).TopOf(namespace, owner) })
	}
	return census.NameOf(namespace, owner)
}

// filters returns a profile's filter plugins as they were at an event, or nil if that is not known.
func (r *reading) filters(profile string, seq uint64) []string {
	r.mu.RLock()
	logged := r.history.configAt(seq)
	r.mu.RUnlock()
	settings, err := config.Decode(logged, r.states.options.Registry.Catalog())
	if err != nil {
		return nil
	}
	if found := settings.Profile(profile); found != nil {
		return found.Filter
	}
	return nil
}

func podOf(s *explain.Story, at moment) *pod {
	p := &pod{
		moment: at, Pod: s.Pod, UID: s.UID, Fate: s.Fate, Owner: s.Owner, Priority: s.Priority, Requests: s.Requests,
		OnNode: s.OnNode, NominatedTo: s.NominatedTo, Advice: s.Advice,
		Answer: s.Answer, WhyNot: s.WhyNot, Life: s.Life, Others: s.Others, MoreOthers: s.MoreOthers,
	}
	if s.Gang != nil {
		p.Group = s.Gang.GroupKey
	}
	if extra := len(p.Life) - maxSteps; extra > 0 {
		p.Life = append(p.Life[:1], p.Life[1+extra:]...)
		p.OmittedSteps = extra
	}
	return p
}
