package web

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/whatif"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const (
	maxQuestionBytes = 128 << 10
	// whatIfPatience is how long a what-if waits for the one before it, which its client may just have given up.
	whatIfPatience = 3 * time.Second
	maxListed      = 200
)

// question is the body of a request for a what-if.
type question struct {
	Lose   []string `json:"lose"`   // as --lose takes them
	Config string   `json:"config"` // the text of a KubeSchedulerConfiguration
	// AtMoment makes the change at the end of the stretch, and not at its start.
	AtMoment bool `json:"atMoment"`
}

// whatIf is the answer of /api/v1/whatif: what berth replay --closed-loop says, and the nodes at the end of both runs.
type whatIf struct {
	moment
	incident.Stretch
	Answer      string            `json:"answer"`
	Differs     bool              `json:"differs"`
	Remarks     []string          `json:"remarks"`
	Comparison  whatif.Comparison `json:"comparison"`
	Workloads   []whatif.Workload `json:"workloads"` // that would be short of pods
	Fates       []fates           `json:"fates"`
	Assumptions []string          `json:"assumptions"`
	Recorded    layout            `json:"recorded"`
	WhatIf      layout            `json:"whatIf"`
}

// fates is the first pods of those whose fate changes in one way.
type fates struct {
	Title string `json:"title"`
	Total int    `json:"total"`
	Pods  []fate `json:"pods"`
}

type fate struct {
	eventlog.Ref
	Recorded string `json:"recorded"`
	WhatIf   string `json:"whatIf"`
}

// serveWhatIf runs one what-if at a time, so that the views keep a turn of their own.
func (s *server) serveWhatIf() http.Handler {
	running := make(chan struct{}, 1)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked, err := readQuestion(w, r)
		if err != nil {
			fail(w, r, err)
			return
		}
		select {
		case running <- struct{}{}:
			defer func() { <-running }()
		case <-time.After(whatIfPatience):
			fail(w, r, withStatus(http.StatusTooManyRequests, errors.WithHint(errors.New("another what-if is running"), "Ask again when it has ended.")))
			return
		case <-r.Context().Done():
			return
		}
		answer := func(log *reading, ctx context.Context, query url.Values) (*whatIf, error) {
			return log.whatIf(ctx, query, asked)
		}
		s.costly(route(s, answer)).ServeHTTP(w, r)
	})
}

func readQuestion(w http.ResponseWriter, r *http.Request) (q question, err error) {
	// The deadline fails only for a writer that is no connection, and so cannot stall.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(2 * requestTimeout))
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxQuestionBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&q); err != nil {
		return q, badRequest(errors.Wrapf(err, "the question must be a JSON object of at most %d bytes", maxQuestionBytes))
	}
	// The server notices that a client has left only once the body has been read to its end.
	if decoder.More() {
		return q, badRequest(errors.New("the question must be one JSON object"))
	}
	q.Config = strings.TrimSpace(q.Config)
	switch {
	case len(q.Lose) == 0 && q.Config == "":
		return q, badRequest(errors.New("name some nodes to lose, or give a configuration"))
	case len(q.Lose) == 0 && q.AtMoment:
		return q, badRequest(errors.New("a configuration alone changes only the decisions that follow, so begin it at the start of the stretch"))
	}
	return q, nil
}

func (r *reading) whatIf(ctx context.Context, query url.Values, asked question) (*whatIf, error) {
	if asked.AtMoment {
		// The cursor may be outside the zoom, whose end would then be taken for the moment.
		query = maps.Clone(query)
		query.Del("from")
		query.Del("to")
	}
	s, err := r.stretchSoFar(ctx, query)
	if err != nil {
		return nil, err
	}
	options, err := r.whatIfOptions(&s, asked)
	if err != nil {
		return nil, err
	}
	covered, err := s.coverage(ctx, r)
	if err != nil {
		return nil, err
	}
	answer := &whatIf{moment: s.noting(covered), Stretch: incident.Stretch{First: s.first, Last: s.last, Coverage: covered}}
	label := query.Get("group")
	options.AtEnd = func(core *scheduler.Core) { answer.WhatIf = layoutOf(core, label) }
	report, err := whatif.Run(ctx, r.source, options)
	// A run that was cut short may end without an error of its own.
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, badRequest(err)
	}
	answer.tell(report)
	if options.Core.Config != nil {
		answer.Remarks = append(answer.Remarks, options.Core.Config.Warnings...)
	}
	return answer, r.states.with(ctx, s.last, func(core *scheduler.Core) { answer.Recorded = layoutOf(core, label) })
}

// whatIfOptions shortens the stretch to its end if the question asks for that. A configuration
// is only parsed: the replay speaks for extenders from the record, so the files and addresses that it names are never opened.
func (r *reading) whatIfOptions(s *stretch, asked question) (options whatif.Options, err error) {
	if asked.AtMoment {
		s.first = s.last + 1
		s.shortened = ""
		s.query.Since = cmp.Or(s.query.Until, strconv.FormatUint(s.last, 10))
	}
	if s.events() > maxStretchEvents {
		return options, badRequest(errors.WithHint(errors.Newf("the stretch has %d events, and the page replays at most %d", s.events(), maxStretchEvents),
			"Zoom the timeline in, or use berth replay."))
	}
	options = whatif.Options{Core: r.states.options, First: s.first, Last: s.last, ClosedLoop: true, Lose: asked.Lose}
	if asked.Config == "" {
		return options, nil
	}
	options.Core.Config, err = config.Parse("the configuration", asked.Config, options.Core.Registry.Catalog())
	if err != nil {
		return options, badRequest(err)
	}
	return options, nil
}

func (w *whatIf) tell(report *whatif.Report) {
	w.Answer = report.Answer()
	w.Differs = report.Differs
	w.Remarks = []string{}
	if report.Unchanged != nil {
		w.Remarks = append(w.Remarks, report.DriftText())
	}
	w.Comparison = report.Comparison()
	w.Workloads = append([]whatif.Workload{}, cut(report.ShortWorkloads(), paging{limit: maxListed})...)
	w.Assumptions = append([]string{}, report.Assumptions...)
	w.Fates = []fates{}
	for _, group := range report.FateGroups() {
		listed := fates{Title: group.Title, Total: len(group.Pods)}
		for _, pod := range cut(group.Pods, paging{limit: maxListed}) {
			row := fate{Ref: pod.Ref}
			row.Recorded, row.WhatIf = pod.Texts()
			listed.Pods = append(listed.Pods, row)
		}
		w.Fates = append(w.Fates, listed)
	}
}
