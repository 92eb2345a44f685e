// Command bench is `make bench`. It gives the same workloads to kube-scheduler, to a binder that checks nothing, and to
// Berth, each on a fresh and real control plane. It also measures Berth with no cluster. After every run it writes the
// medians so far as JSON, as Markdown tables and as a plot.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/test/internal/workload"
)

// A side is one way of measuring a workload. The first three run on a cluster.
const (
	kubeScheduler = "kube-scheduler"
	nullBinder    = "null-binder"
	berth         = "berth"
	offline       = "offline"  // The rates of `berth simulate` and `berth verify`.
	baseline      = "baseline" // `berth simulate` beside that of another build.
	newest        = "newest"   // `berth simulate` by the rules of the newest Kubernetes, beside those of 1.34.
	growth        = "growth"   // The cost of `berth simulate` at a tenth of the size, and at the whole.
	longLog       = "long-log" // `berth verify` on one core and on all.
	coreOnly      = "core"     // The core in this process, on one core.
)

var (
	liveSides = []string{kubeScheduler, nullBinder, berth}
	allSides  = []string{kubeScheduler, nullBinder, berth, offline, baseline, newest, growth, longLog, coreOnly}
)

type options struct {
	workloads, sides     []string
	size                 workload.Size
	rounds, tries        int
	peerLimit            time.Duration
	trace, baseline, out string
	merge                bool
}

func main() {
	log.SetFlags(log.Ltime)
	options, err := parse(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = run(options)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parse(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	workloads := flags.String("workloads", "", "some of "+strings.Join(workloadNames(), ",")+" (default all; openb only with -trace)")
	sides := flags.String("sides", "", "some of "+strings.Join(allSides, ",")+"; a workload skips those that do not apply to it (default all; baseline only with -baseline)")
	flags.IntVar(&o.size.Nodes, "nodes", 5000, "nodes; some workloads have a multiple or a share of them")
	flags.IntVar(&o.size.Pods, "pods", 10000, "pods in the backlog; some workloads have a multiple or a share of them")
	flags.IntVar(&o.size.LatePods, "latency-pods", 200, "pods created at 20 a second after the backlog, to measure latency")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each side, of which the median is reported")
	flags.IntVar(&o.tries, "tries", 5, "tries of which a round of offline, baseline or newest is the median")
	flags.DurationVar(&o.peerLimit, "kube-scheduler-limit", 5*time.Minute, "stop kube-scheduler this long after its first decision, and report its rates up to then")
	flags.StringVar(&o.trace, "trace", "", "folder with the openb trace's *node_list*.csv and *pod_list*.csv")
	flags.StringVar(&o.baseline, "baseline", "", "another berth program, whose simulate is run in turn with this one's")
	flags.StringVar(&o.out, "out", "bench-results", "folder for results.json, results.md and results.svg")
	flags.BoolVar(&o.merge, "merge", false, "keep the earlier results in -out, except for the workloads and sides that are run again")
	if err := flags.Parse(args); err != nil {
		return o, errors.WithStack(err)
	}
	o.workloads = strings.Split(*workloads, ",")
	if *workloads == "" {
		o.workloads = slices.DeleteFunc(workloadNames(), func(name string) bool { return name == traceName && o.trace == "" })
	}
	o.sides = strings.Split(*sides, ",")
	if *sides == "" {
		o.sides = slices.DeleteFunc(slices.Clone(allSides), func(side string) bool { return side == baseline && o.baseline == "" })
	}
	switch {
	case flags.NArg() > 0:
		return o, errors.Newf("unexpected argument %q", flags.Arg(0))
	case o.size.Nodes < 10 || o.size.Pods < 20 || o.size.LatePods < 0:
		return o, errors.New("a benchmark needs at least 10 nodes and 20 pods")
	case o.rounds < 1 || o.tries < 1 || o.peerLimit <= 0:
		return o, errors.New("-rounds, -tries and -kube-scheduler-limit must be positive")
	case o.trace == "" && slices.Contains(o.workloads, traceName):
		return o, errors.New("the workload openb needs -trace")
	case o.baseline == "" && slices.Contains(o.sides, baseline):
		return o, errors.New("the side baseline needs -baseline")
	}
	return o, errors.Join(allKnown("workload", o.workloads, workloadNames()), allKnown("side", o.sides, allSides))
}

func allKnown(what string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return errors.Newf("unknown %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	return nil
}

// run goes on after a workload fails, so that one failure does not cost the rest of a long run.
func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	report, err := openReport(o)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "berth-bench-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	programs, err := findPrograms(ctx, dir, o.sides)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range o.workloads {
		b := bench{options: o, definition: definitions[workloadIndex(name)], programs: programs, dir: filepath.Join(dir, name)}
		if err := b.run(ctx, report); err != nil {
			log.Printf("%s failed: %v", name, err)
			failures = append(failures, errors.Wrap(err, name))
		}
		if ctx.Err() != nil {
			break
		}
	}
	fmt.Print("\n", report.markdown())
	log.Printf("results are in %s", o.out)
	return errors.Join(failures...)
}

// bench is the runs of one workload.
type bench struct {
	options
	definition
	workload.Workload
	programs programs
	dir      string
}

// run alternates the sides within each round, so that a slow spell of the machine does not fall on one of them.
func (b bench) run(ctx context.Context, report *report) (err error) {
	b.Workload, err = b.generateAt(b.size)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(b.dir)
	for round := range b.rounds {
		for _, side := range b.sides {
			if !slices.Contains(b.appliesTo, side) {
				continue
			}
			start := time.Now()
			measured, err := b.measure(ctx, side)
			if err != nil {
				return errors.Wrap(err, side)
			}
			log.Printf("%s, %s, round %d, in %.0f s: %s", b.name, side, round+1, time.Since(start).Seconds(), measured)
			report.add(result{Workload: b.name, Side: side, Nodes: b.Nodes, Pods: b.Pods}, round, measured)
			if err := report.write(b.out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b bench) measure(ctx context.Context, side string) (figures, error) {
	switch side {
	case offline:
		return b.measureOffline(ctx)
	case baseline:
		return b.measureInTurn(ctx, b.baseline)
	case newest:
		return b.measureInTurn(ctx, b.programs.berth, "--kubernetes", config.NewestRelease())
	case growth:
		return b.measureGrowth(ctx)
	case longLog:
		return b.measureLongLog(ctx)
	case coreOnly:
		return b.measureCore(ctx)
	default:
		return b.measureLive(ctx, side)
	}
}
