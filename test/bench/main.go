// Command bench is `make bench`: it gives the same workloads to kube-scheduler, to a binder that checks nothing, and to Berth,
// each on a fresh copy of one real control plane, and writes the medians as JSON, a Markdown table and a plot.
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

	"github.com/cockroachdb/errors"
)

const (
	kubeScheduler = "kube-scheduler"
	nullBinder    = "null-binder"
	berth         = "berth"
	// offline is `berth simulate` and `berth verify`, which need no cluster.
	offline = "offline"
)

var allSides = []string{kubeScheduler, nullBinder, berth, offline}

type options struct {
	workloads, sides []string
	size             size
	rounds           int
	trace, out       string
	merge            bool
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
	workloads := flags.String("workloads", "", "some of "+strings.Join(workloadNames, ",")+" (default all; openb only with -trace)")
	sides := flags.String("sides", strings.Join(allSides, ","), "what to measure; offline is berth simulate and berth verify")
	flags.IntVar(&o.size.nodes, "nodes", 5000, "nodes; dra has a tenth of them")
	flags.IntVar(&o.size.pods, "pods", 10000, "pods in the backlog; preemption has a tenth of them, and dra six for each node")
	flags.IntVar(&o.size.trickle, "latency-pods", 200, "pods created at 20 a second after the backlog, to measure latency")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each side, of which the median is reported")
	flags.StringVar(&o.trace, "trace", "", "folder with the openb trace's *node_list*.csv and *pod_list*.csv")
	flags.StringVar(&o.out, "out", "bench-results", "folder for results.json, results.md and results.svg")
	flags.BoolVar(&o.merge, "merge", false, "keep the earlier results in -out, except for the workloads and sides that are run again")
	if err := flags.Parse(args); err != nil {
		return o, errors.WithStack(err)
	}
	o.workloads, o.sides = strings.Split(*workloads, ","), strings.Split(*sides, ",")
	if *workloads == "" {
		o.workloads = slices.DeleteFunc(slices.Clone(workloadNames), func(name string) bool { return name == "openb" && o.trace == "" })
	}
	switch {
	case flags.NArg() > 0:
		return o, errors.Newf("unexpected argument %q", flags.Arg(0))
	case o.size.nodes < 10 || o.size.pods < 20 || o.size.trickle < 0 || o.rounds < 1:
		return o, errors.New("a benchmark needs at least 10 nodes, 20 pods and 1 round")
	case o.trace == "" && slices.Contains(o.workloads, "openb"):
		return o, errors.New("the workload openb needs -trace")
	}
	return o, errors.Join(allKnown("workload", o.workloads, workloadNames), allKnown("side", o.sides, allSides))
}

func allKnown(what string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return errors.Newf("unknown %s %q: choose from %s", what, name, strings.Join(known, ", "))
		}
	}
	return nil
}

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
	for _, name := range o.workloads {
		w, err := newWorkload(name, o.size, o.trace)
		if err != nil {
			return err
		}
		b := bench{workload: w, programs: programs, dir: filepath.Join(dir, name)}
		if err := b.run(ctx, o, report); err != nil {
			return errors.Wrap(err, name)
		}
	}
	fmt.Print("\n", report.markdown())
	log.Printf("results are in %s", o.out)
	return nil
}

// bench is the runs of one workload.
type bench struct {
	workload
	programs map[string]string
	dir      string
}

// run alternates the sides within each round, so that a slow spell of the machine does not fall on one of them.
func (b bench) run(ctx context.Context, o options, report *report) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(b.dir)
	for round := range o.rounds {
		for _, side := range o.sides {
			if side == nullBinder && !b.bindable {
				continue
			}
			measure := b.measureLive
			if side == offline {
				measure = b.measureOffline
			}
			measured, err := measure(ctx, side)
			if err != nil {
				return errors.Wrap(err, side)
			}
			log.Printf("%s, %s, round %d: %s", b.name, side, round+1, measured)
			report.add(b.workload, side, round, measured)
			if err := report.write(o.out); err != nil {
				return err
			}
		}
	}
	return nil
}
