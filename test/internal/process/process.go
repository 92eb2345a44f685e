package process

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
)

const stopGrace = 30 * time.Second

// Spec says what to run.
type Spec struct {
	Path string
	Args []string
	// Env is added to the parent's environment.
	Env []string
	// LogFile receives both output streams, after what it already holds.
	LogFile string
}

// Process is one run of a program.
type Process struct {
	spec   Spec
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs the program in a process group of its own, so that Ctrl-C leaves the order of stopping to the parent.
func Start(spec Spec) (*Process, error) {
	if _, err := exec.LookPath(spec.Path); err != nil {
		return nil, errors.Wrap(err, "starting a program")
	}
	log, err := os.OpenFile(spec.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Wrapf(err, "starting %s", spec.Path)
	}
	defer log.Close()

	args := append([]string{"-c", watchdog + `exec "$0" "$@"`, spec.Path}, spec.Args...)
	cmd := exec.CommandContext(context.Background(), "/bin/sh", args...)
	cmd.Env = append(os.Environ(), spec.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Wrapf(err, "starting %s", spec.Path)
	}
	p := &Process{spec: spec, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports the result.
		close(p.exited)
	}()
	return p, nil
}

// Name is the program's file name.
func (p *Process) Name() string { return filepath.Base(p.spec.Path) }

// PID is the program's process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited is closed when the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the program has not ended yet.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// ExitCode waits for the end, and is -1 if a signal caused it.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal, such as SIGSTOP or SIGCONT. A program that has ended ignores it.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the program with SIGKILL and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM and waits. A program that ignores it is killed, which is an error.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopGrace):
		// A Go program answers SIGQUIT with the stacks that show where it hangs.
		p.Signal(syscall.SIGQUIT)
		select {
		case <-p.exited:
		case <-time.After(time.Second):
			p.Kill()
		}
		return errors.Newf("%s was still running %s after SIGTERM", p.Name(), stopGrace)
	}
}

// Output is all that the log file holds.
func (p *Process) Output() string {
	data, err := os.ReadFile(p.spec.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Tail is the last lines of Output.
func (p *Process) Tail(lines int) string { return Tail(p.spec.LogFile, lines) }

// Tail is the last lines of a log file.
func Tail(file string, lines int) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return err.Error()
	}
	all := bytes.SplitAfter(data, []byte("\n"))
	return string(bytes.Join(all[max(0, len(all)-lines-1):], nil))
}
