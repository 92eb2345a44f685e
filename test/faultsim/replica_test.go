package faultsim

import (
	"context"
	"fmt"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/binder"
	"github.com/berth-scheduler/berth/scheduler/live/writer"
)

// replica is one writer from its Epoch to its death. It is to a Writer what package live is, without goroutines.
type replica struct {
	world   *world
	name    string
	writer  *writer.Writer
	state   *projector.State
	watches []*watch

	dead, stopping bool
	cutUntil       time.Duration // every request times out
	pausedUntil    time.Duration
	backlog        []func() // what came for it during a pause
	alarm          time.Time
	threads        []*thread
	running        *thread
}

// elect gives the lease to a new replica, whatever the earlier ones are doing.
func (w *world) elect() {
	r := &replica{world: w, name: fmt.Sprint("r", len(w.replicas)+1)}
	w.replicas = append(w.replicas, r)
	r.after(w.within(300*time.Millisecond), r.start)
}

func (r *replica) start() {
	w := r.world
	w.tell("%s starts", r.name)
	r.state = w.journal.fold()
	w.planted.onTakeOver(r.state)
	binding := binder.Options{Client: client{replica: r}, Identity: r.name, Window: w.window()}
	binding.PatchGroup = client{replica: r}.patchGroup
	if w.hasExtender() {
		binding.Extensions = extender{replica: r}
	}
	settings := w.settingsOfNextEpoch()
	var err error
	r.writer, err = writer.New(writer.Options{
		State: r.state, Position: w.journal.cursor.Position(), Frames: w.journal.frames, Kinds: w.kinds(), Now: w.clock,
		Epoch:  eventlog.Epoch{Identity: r.name, Rules: scheduler.Rules, Release: settings.Release, Mode: eventlog.ModeLive, Config: settings.Encode()},
		Core:   scheduler.Options{NoSafetyNet: true, ExactWakeLimit: int(w.seed % 3)},
		Binder: binding,
		Log:    &logLine{replica: r},
	})
	w.must(err)
	for _, kind := range w.kinds() {
		watch := &watch{replica: r, kind: kind}
		r.watches = append(r.watches, watch)
		watch.notify()
	}
}

// after has the replica do something and then step, if it lives, and once it is not paused.
func (r *replica) after(delay time.Duration, do func()) {
	r.world.after(delay, func() { r.handle(do) })
}

func (r *replica) handle(do func()) {
	switch {
	case r.dead:
	case r.world.now < r.pausedUntil:
		r.backlog = append(r.backlog, do)
	default:
		if do(); !r.dead && len(r.world.findings) == 0 {
			r.step()
		}
	}
}

func (r *replica) step() {
	w := r.world
	work, err := r.writer.Step()
	w.must(err)
	if a := work.Append; a != nil {
		r.spawn(func() { r.append(a) })
	}
	for _, task := range work.Tasks {
		r.spawn(func() {
			if task.Run(context.Background()); !r.dead {
				r.writer.Finish(task)
			}
		})
	}
	for _, question := range work.Questions {
		r.after(w.latency(), func() { r.writer.Answer(question, question.Allocate(context.Background())) })
	}
	if work.More {
		work.Due = w.clock()
	}
	if !work.Due.IsZero() && (work.More || !work.Due.Equal(r.alarm)) {
		r.alarm = work.Due
		// Only volumes are waited for so long, and an alarm for a wait that has ended is no activity.
		if wait := work.Due.Sub(w.clock()); wait < calm {
			r.after(wait, func() {})
		}
	}
	w.steps++
	r.suffer()
}

func (r *replica) append(a *writer.Append) {
	err := a.Run(context.Background())
	for errors.Is(err, context.DeadlineExceeded) {
		err = a.Run(context.Background())
	}
	switch {
	case r.dead:
	case errors.Is(err, eventlog.ErrFenced):
		r.world.tally["fenced writers"]++
		r.dead = true
		r.world.after(0, func() { r.die("is fenced") })
	default:
		r.world.must(err)
		r.world.journal.acked = append(r.world.journal.acked, a.End())
		r.writer.Acknowledge(a)
	}
}

func (r *replica) leads() bool { return r == r.world.leader() }

func (r *replica) suffer() {
	switch w := r.world; {
	case w.steps == w.crashAt || w.strikes(w.weather.crash, "crashes"):
		r.die("crashes")
	case r.stopping && r.writer.Idle():
		r.die("stops")
	case !r.leads():
	case w.strikes(w.weather.pause, "pauses"):
		r.pause(w.within(15 * time.Second))
		w.elect()
	case w.strikes(w.weather.rival, "rivals"):
		w.elect()
	case w.strikes(w.weather.stop, "orderly stops"):
		r.stopping = true
		r.writer.Drain()
		r.after(0, func() {})
	}
}

// pause stops the replica in the middle of whatever it does, with requests made up and not yet sent.
func (r *replica) pause(length time.Duration) {
	r.world.tell("%s is paused for %s", r.name, length)
	r.pausedUntil = r.world.now + length
	r.world.after(length, func() {
		r.world.tell("%s resumes", r.name)
		for _, do := range r.backlog {
			r.after(r.world.within(time.Millisecond), do)
		}
	})
}

func (r *replica) die(how string) {
	r.world.tell("%s %s", r.name, how)
	if r.halt(); r.leads() {
		r.world.elect()
	}
}

// halt takes back nothing that is on the wire.
func (r *replica) halt() {
	r.dead = true
	for _, t := range r.threads {
		t.stop()
	}
	r.threads = nil
}
