package faultsim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
)

const (
	// The workload and the faults last for the storm, and an obstacle follows. All must be quiet within the calm after that.
	storm = 20 * time.Second
	calm  = 2 * time.Minute
	// maxSteps is far more than any run needs, and ends one that spins.
	maxSteps = 50_000
)

var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// trial is one run. The zero value of all but the seed is the usual one.
type trial struct {
	seed uint64
	// crashAt, if not zero, replaces all other faults by a crash at that step of the writer.
	crashAt int
	pods    int
	// withGangs adds gangs to the workload, and has some seeds meet an obstacle for gangs.
	withGangs bool
	// release, if set, replaces the Kubernetes releases that the seed draws.
	release string
	// stormOnly leaves out the webhook and the obstacle.
	stormOnly bool
	story     io.Writer
	planted   plant
	// symptom, if set, is the only finding that ends the run.
	symptom string
}

// world is everything in a run.
type world struct {
	trial
	*rand.Rand
	now     time.Duration
	agenda  []appointment
	weather weather
	webhook webhook
	lurking []func() // requests that land when the next binding is given up

	gangs      []*gang
	onBinding  func(*corev1.Pod) // may be nil
	refusedPod string            // its bindings are refused

	settings *config.Config // of the last Epoch
	server   *server
	journal  *journal
	replicas []*replica // the last holds the lease
	steps    int
	tally    tally
	findings []error
}

type appointment struct {
	at time.Duration
	do func()
}

// weather is the chance of each fault. A seed turns some off, so that the rest get to go deep.
type weather struct {
	crash, pause, rival, stop float64 // at each step
	lose, refuse, lag         float64 // for each message
	heckle                    float64 // for each decision to bind or preempt
	relist, repeat            float64 // for each delivery of deltas
}

// tally counts what happened, to show that the runs reach what they are meant to.
type tally map[string]int

func (t trial) run() *world {
	w := &world{trial: t, Rand: rand.New(rand.NewPCG(t.seed, 0)), tally: tally{}}
	w.server, w.journal = newServer(w), newJournal(w)
	if t.crashAt == 0 {
		w.weather = weather{
			crash: w.upTo(0.03), pause: w.upTo(0.03), rival: w.upTo(0.01), stop: w.upTo(0.01),
			lose: w.upTo(0.8), refuse: w.upTo(0.3), lag: w.upTo(0.3), relist: w.upTo(0.2), repeat: w.upTo(0.4), heckle: w.upTo(0.8),
		}
	}
	if t.symptom == "landed after its outcome" {
		// This takes two or three faults on one binding, which the usual weather brings only once in a hundred seeds.
		w.weather = weather{crash: 0.02, lose: 0.3, refuse: 0.3, heckle: 0.3}
	}
	if t.crashAt == 0 && !t.stormOnly {
		w.planObstacle()
	}
	w.populate()
	w.elect()
	for len(w.agenda) > 0 && len(w.findings) == 0 {
		next := w.agenda[0]
		w.now, w.agenda = next.at, w.agenda[1:]
		next.do()
		if w.now > obstacleStart+obstacleTime+calm || w.steps > maxSteps {
			w.finds("never quiet: still busy after %d steps", w.steps)
			break
		}
	}
	if len(w.findings) == 0 {
		w.auditQuiet()
	}
	for _, r := range w.replicas {
		r.halt()
	}
	return w
}

func (w *world) upTo(most float64) float64 {
	if w.IntN(4) == 0 {
		return 0
	}
	return most * w.Float64() * w.Float64()
}

// leader returns the replica that holds the lease.
func (w *world) leader() *replica { return w.replicas[len(w.replicas)-1] }

func (w *world) window() int { return 4 << (w.seed % 5) }

func (w *world) hasExtender() bool {
	return w.seed%4 == 3 || w.planted == trustedExtender || w.planted == forgottenUID
}

func (w *world) clock() time.Time { return dawn.Add(w.now) }

// after keeps appointments for one moment in the order in which they were made.
func (w *world) after(delay time.Duration, do func()) {
	at := w.now + max(delay, 0)
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at > at })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

func (w *world) within(most time.Duration) time.Duration { return time.Duration(w.Int64N(int64(most))) }

// strikes rolls for a fault.
func (w *world) strikes(chance float64, fault string) bool {
	if w.now >= storm || w.Float64() >= chance {
		return false
	}
	w.tally[fault]++
	return true
}

// latency is how long one message takes.
func (w *world) latency() time.Duration {
	if w.strikes(w.weather.lag, "slow messages") {
		return w.within(2 * time.Second)
	}
	return w.within(10 * time.Millisecond)
}

func (w *world) tell(format string, args ...any) {
	if w.story != nil {
		fmt.Fprintf(w.story, "%9.4f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) finds(format string, args ...any) {
	w.tell("WRONG: "+format, args...)
	if strings.HasPrefix(format, w.symptom) {
		w.findings = append(w.findings, errors.Newf(format, args...))
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.finds("%v", err)
	}
}

func (w *world) err() error {
	return errors.Wrapf(errors.Join(w.findings...), "seed %d, at %s", w.seed, w.now)
}

func keyOf(object eventlog.Object) eventlog.Key {
	return eventlog.Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}
