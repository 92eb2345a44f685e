package cli

import (
	"context"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/audit"
	"github.com/berth-scheduler/berth/replay/source"
)

var auditFormats = []string{"text", "json", "html"}

type auditFlags struct {
	from   fromFlags
	span   rangeFlags
	seals  sealCheckFlags
	rules  string
	listen string
	limit  int
	format string
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit --rules FILE",
		Short: "Check placement rules at every moment of a log",
		Long: `Audit checks rules, written in CEL, for every placed pod whoever bound it, and again whenever the pod, its node, its
namespace or its neighbours change. It reports each violation as an interval, with the event that caused it.

It exits 0 if every rule held throughout, and 1 if one was violated. Otherwise it exits 2: a gap in the record, or a rule
that could not be evaluated, is unknown and never a pass. With --key, so is a log whose seals do not verify.`,
		Example: `  berth audit --rules examples/audit/rules.yaml --since 30d
  berth audit --rules rules.yaml --from s3://audit/prod --key seal.key.pub -o html > report.html
  berth audit --rules rules.yaml -f --listen 127.0.0.1:9464`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.audit(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	f.from.register(flags)
	f.span.register(flags)
	f.seals.register(flags)
	flags.StringVar(&f.rules, "rules", "", "check the rules in this YAML or JSON `file`; - is standard input")
	flags.BoolVarP(&f.span.follow, "follow", "f", false, "keep running, and print each violation as it begins and ends")
	flags.StringVar(&f.listen, "listen", "", "with --follow, serve /metrics at this `address`")
	flags.IntVar(&f.limit, "limit", 30, limitUsage)
	flags.StringVarP(&f.format, "output", "o", "text", "print in this `format`: text, json, or html for a report to hand over")
	cobra.CheckErr(cmd.MarkFlagRequired("rules"))
	completeWith(cmd, "output", auditFormats...)
	for _, other := range []string{"until", "key", "max-delay", "as-of"} {
		cmd.MarkFlagsMutuallyExclusive("follow", other)
	}
	return cmd
}

func (a *app) audit(ctx context.Context, f *auditFlags) error {
	switch {
	case !slices.Contains(auditFormats, f.format):
		return errors.Newf("--output is %q: want text, json or html", f.format)
	case f.span.follow && f.format == "html":
		return errors.New("--follow never ends, so it cannot write a report; give -o text or -o json")
	case f.listen != "" && !f.span.follow:
		return errors.New("--listen needs --follow")
	}
	if _, err := net.ResolveTCPAddr("tcp", f.listen); err != nil {
		return errors.Wrap(err, "--listen")
	}
	rules, err := a.readRules(f.rules)
	if err != nil {
		return err
	}
	if f.span.follow {
		return a.followAudit(ctx, f, rules)
	}
	report, err := askLog(ctx, &f.from, func(src *source.Source) (*audit.Report, error) { return f.run(ctx, src, rules) })
	if err != nil {
		return err
	}
	switch f.format {
	case "json":
		err = writeJSON(a.stdout, report)
	case "html":
		err = render.AuditHTML(a.stdout, report, time.Now())
	default:
		err = render.Audit(a.stdout, report, f.limit)
	}
	if err != nil {
		return err
	}
	return auditStatus(report.Result)
}

func (a *app) readRules(path string) ([]*audit.Rule, error) {
	var data []byte
	var err error
	if path == "-" {
		path = "standard input"
		data, err = io.ReadAll(a.stdin)
	} else {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, errors.Wrap(err, "--rules")
	}
	return audit.ParseRules(path, data)
}

func (f *auditFlags) run(ctx context.Context, src *source.Source, rules []*audit.Rule) (*audit.Report, error) {
	// The check comes first, since an archive then gives only what was checked.
	f.seals.options.FirstEvent = f.firstEventRead(ctx, src)
	if err := f.seals.check(ctx, src); err != nil {
		return nil, err
	}
	src.PreferSealed(f.seals.report)
	first, last, err := f.span.resolve(ctx, src)
	if err != nil {
		return nil, f.withSealProblem(err)
	}
	report, err := audit.Run(ctx, src, rules, audit.Stretch{First: first, Last: last, Coverage: f.span.Coverage})
	if err != nil {
		return nil, f.withSealProblem(err)
	}
	report.SetSeals(f.seals.report)
	return report, nil
}

// firstEventRead returns the snapshot from which the stretch is read, so that earlier files need no check.
// If it cannot tell, it returns 0, which has everything checked.
func (f *auditFlags) firstEventRead(ctx context.Context, src *source.Source) uint64 {
	if len(f.seals.keys) == 0 || f.span.since == "" {
		return 0
	}
	first, _, err := src.Between(ctx, f.span.since, f.span.until, time.Now())
	if err != nil {
		return 0
	}
	starts, _ := store.Starts(ctx, src.Log)
	before, _ := slices.BinarySearch(starts, first)
	if before == 0 {
		return 0
	}
	return starts[before-1]
}

// withSealProblem names what is wrong with the seals, which is the likely reason why the log cannot be read.
func (f *auditFlags) withSealProblem(err error) error {
	if problem := f.seals.problem(); problem != nil {
		return errors.Wrapf(err, "the seals do not verify (%s)", problem.Message)
	}
	return err
}

// auditStatus returns the error that gives a result its exit status.
func auditStatus(result audit.Result) error {
	switch result {
	case audit.Passed:
		return nil
	case audit.Violated:
		return errNo
	default:
		return errors.New("no violation was found, but some of the answer is unknown")
	}
}

func (a *app) followAudit(ctx context.Context, f *auditFlags, rules []*audit.Rule) error {
	src, err := f.from.openLog(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	metrics := audit.NewMetrics(rules)
	stopServing := func() {}
	defer func() { stopServing() }()

	printed := false
	handle := func(update audit.Update) error {
		printed = true
		// Until then the counters run through old violations, which an alert would take for new ones.
		if update.Type == audit.UpdateCaughtUp && f.listen != "" {
			stop, err := serveMetrics(ctx, f.listen, metrics.Collector())
			if err != nil {
				return err
			}
			stopServing = stop
		}
		return a.printUpdate(update, f.format)
	}
	var result audit.Result
	err = src.ReadHeld(ctx, followersHold, func() error {
		if printed { // going on would skip what retention has removed
			return source.ErrOvertaken
		}
		first, last, err := f.span.resolve(ctx, src)
		if err != nil {
			return err
		}
		stretch := audit.Stretch{First: first, Last: last, Coverage: f.span.Coverage}
		result, err = audit.Follow(ctx, src, rules, stretch, metrics, handle)
		return err
	})
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		return err
	default:
		return auditStatus(result)
	}
}

func (a *app) printUpdate(update audit.Update, format string) error {
	if format != "json" {
		return render.AuditUpdate(a.stdout, update)
	}
	return errors.WithStack(jsonLines(a.stdout).Encode(update))
}
