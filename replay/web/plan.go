package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/plan"
	"github.com/berth-scheduler/berth/scheduler"
)

// planned is the answer of /api/v1/plan: what berth plan printed, and the nodes before its first step and after its last.
type planned struct {
	moment
	Plan   *plan.Plan `json:"plan"`
	Before layout     `json:"before"`
	After  layout     `json:"after"`
	// Briefs shortens the scheduler's messages in Plan, as berth plan does.
	Briefs map[string]string `json:"briefs"`
}

// planFile returns the path of the plan that was kept beside the log, or "".
func (r *reading) planFile() string {
	if !stream.IsDataDir(r.source.Name) {
		return ""
	}
	path := filepath.Join(r.source.Name, plan.FileName)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

func (r *reading) plan(ctx context.Context, query url.Values) (*planned, error) {
	path := r.planFile()
	if path == "" {
		return nil, withStatus(http.StatusNotFound, errors.WithHint(errors.New("this log is not that of a plan"),
			"Run berth plan with --data-dir, and give that folder to berth ui."))
	}
	kept, err := readPlan(path)
	if err != nil {
		return nil, errors.Wrapf(err, "reading %s", path)
	}
	answer := &planned{Plan: kept, Briefs: briefsOf(kept)}
	answer.moment, err = r.moment(ctx, query)
	if err != nil {
		return nil, err
	}
	held, err := r.source.Range(ctx)
	if err != nil {
		return nil, err
	}
	label := query.Get("group")
	if err := r.states.with(ctx, min(max(kept.Begins, held.Oldest.Seq), held.Newest.Seq), func(core *scheduler.Core) { answer.Before = layoutOf(core, label) }); err != nil {
		return nil, err
	}
	return answer, r.states.with(ctx, held.Newest.Seq, func(core *scheduler.Core) { answer.After = layoutOf(core, label) })
}

func briefsOf(kept *plan.Plan) map[string]string {
	briefs := map[string]string{}
	add := func(message string) { briefs[message] = strings.Join(census.OwnReasons(message), "; ") }
	for _, pod := range kept.Stranded {
		add(pod.Reason)
	}
	for _, blocker := range kept.Blockers {
		add(blocker.Message)
	}
	if kept.Headroom != nil && kept.Headroom.Next != nil {
		add(kept.Headroom.Next.Reason)
	}
	return briefs
}

func readPlan(path string) (*plan.Plan, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return nil, errors.WithStack(err)
	}
	kept := &plan.Plan{}
	if err := json.Unmarshal(data, kept); err != nil {
		return nil, errors.WithStack(err)
	}
	if kept.Answer == "" {
		return nil, errors.New("it holds no plan")
	}
	return kept, nil
}
