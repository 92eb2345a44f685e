package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// stopGrace is how long a command has to end by itself after a signal.
	stopGrace = 3 * time.Second
	// runStopGrace covers the scheduler's drain, and ends before the 30 seconds after which Kubernetes kills a pod.
	runStopGrace = 25 * time.Second
)

// executeUntilSignal returns soon after SIGINT or SIGTERM, even if the command is busy with work that heeds no context.
// Everything that a command stores survives a crash, so it also survives being left behind.
func (a *app) executeUntilSignal(args []string) int {
	grace := stopGrace
	if command, _, err := a.root(args[0]).Find(args[1:]); err == nil && command.Name() == "run" {
		grace = runStopGrace
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := make(chan int, 1)
	go func() { status <- a.execute(ctx, args) }()
	select {
	case code := <-status:
		stop()
		return code
	case <-ctx.Done():
		stop() // so that a second signal ends the process at once
	}
	select {
	case code := <-status:
		return code
	case <-time.After(grace):
		a.printLines("berth: ", fmt.Sprintf("%v: giving up on work that did not stop within %v", context.Cause(ctx), grace))
		return exitUnknown
	}
}
