package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/plan"
)

// planFlags are the flags of every question of plan.
type planFlags struct {
	cluster clusterAtFlags
	dataDir string
	timeout time.Duration
	all     bool
	out     output
}

func (f *planFlags) register(cmd *cobra.Command) {
	f.cluster.register(cmd.Flags())
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "keep the plan and the log of its proof in this new `directory`, for explain, verify and ui")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "end the search after this `duration`, and prove the best plan so far (default none)")
	cmd.Flags().BoolVar(&f.all, "all", false, "list every step, pod and node, however many there are")
	f.out.register(cmd)
}

// check refuses bad flags before the work begins.
func (f *planFlags) check() error {
	if f.timeout < 0 {
		return errors.Newf("--timeout is %v, and must not be negative", f.timeout)
	}
	if f.dataDir != "" && stream.IsDataDir(f.dataDir) {
		return errors.WithHint(errors.Newf("%s already holds a log", f.dataDir), "give --data-dir a new directory; --from names the log to read")
	}
	return nil
}

func (f *planFlags) deadline() time.Time {
	if f.timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(f.timeout)
}

// planTime is the time of a log's moment. Any other source is of the present.
func planTime(moment *store.Moment) time.Time {
	if moment != nil {
		return moment.Time
	}
	return time.Now()
}

func (a *app) planProgress() *screen.Progress {
	return screen.NewProgress(a.stderr, "planning").OrLines(5 * time.Second)
}

// planOutput is the JSON of a plan.
type planOutput struct {
	*plan.Plan
	basis
	At *store.Moment `json:"at,omitempty"`
}

// finishPlan keeps a plan if that was asked for, prints it, and returns the error that gives its exit status.
func (a *app) finishPlan(ctx context.Context, f *planFlags, cluster *plan.Cluster, output *planOutput) (err error) {
	output.MissingPods = a.missingPods
	output.AllowFor(a.missingPods)
	if f.dataDir != "" {
		if err := a.keepPlan(ctx, f.dataDir, cluster, output); err != nil {
			return err
		}
	}
	if f.out.json {
		err = writeJSON(a.stdout, output)
	} else {
		err = errors.Join(render.Plan(a.stdout, output.Plan, output.At, f.dataDir, f.all), output.print(a.stdout))
	}
	switch {
	case err != nil || output.OK:
		return err
	case output.Incomplete:
		return errors.WithHint(errors.New("cannot tell whether the plan holds, since some pods are missing"), "give the missing pods as a Deployment or a Job instead")
	case output.Undecided():
		return errors.WithHint(errors.New("the time ran out before the answer was known"), "give --timeout more")
	}
	return errNo
}

func (a *app) keepPlan(ctx context.Context, dir string, cluster *plan.Cluster, output *planOutput) (err error) {
	log, err := stream.Replace(ctx, stream.Options{Dir: dir, Logger: a.warningLogger()}, stream.Origin{Start: cluster.LogStart(), End: cluster.LogStart()})
	if err != nil {
		return err
	}
	defer func() { err = errors.CombineErrors(err, log.Close()) }()
	if err := cluster.Record(ctx, output.Plan, log); err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := writeJSON(&encoded, output); err != nil {
		return err
	}
	return errors.WithStack(os.WriteFile(filepath.Join(dir, plan.FileName), encoded.Bytes(), 0o600))
}
