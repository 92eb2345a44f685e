package process

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"
)

// watchdog precedes an exec in a shell. It kills the program that takes the shell's place once the parent is gone,
// which covers the ends that run no cleanup: a panic, a test's timeout, SIGKILL.
const watchdog = `(while kill -0 $$; do kill -0 $PPID || kill -9 $$; sleep 1; done) </dev/null >/dev/null 2>&1 &` + "\n"

// notePID leaves the program's process number beside the script.
const notePID = `echo $$ >"$0.pid"` + "\n"

// SignalTethered signals the latest run of a program that was tethered in dir.
func SignalTethered(dir, name string, signal syscall.Signal) error {
	text, err := os.ReadFile(filepath.Join(dir, name+".pid"))
	if err != nil {
		return errors.WithStack(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.Wrapf(syscall.Kill(pid, signal), "signalling %s", name)
}

// Tether writes a script into dir that runs program and ends it when the caller ends.
// It is for programs that a library starts.
func Tether(dir, program string) (string, error) {
	script := filepath.Join(dir, filepath.Base(program))
	quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	// A fork while the script is open for writing would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := os.WriteFile(script, []byte("#!/bin/sh\n"+watchdog+notePID+"exec "+quoted+` "$@"`+"\n"), 0o700)
	return script, errors.Wrapf(err, "wrapping %s", program)
}
