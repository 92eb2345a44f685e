package process

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"
)

// watchdog precedes an exec in a shell. It kills the program that takes the shell's place once the parent is gone,
// which covers the ends that run no cleanup: a panic, a test's timeout, SIGKILL.
const watchdog = `(while kill -0 $$; do kill -0 $PPID || kill -9 $$; sleep 1; done) </dev/null >/dev/null 2>&1 &` + "\n"

// Tether writes a script into dir that runs program and ends it when the caller ends.
// It is for programs that a library starts.
func Tether(dir, program string) (string, error) {
	script := filepath.Join(dir, filepath.Base(program))
	quoted := "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	// A fork while the script is open for writing would make running it fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	err := os.WriteFile(script, []byte("#!/bin/sh\n"+watchdog+"exec "+quoted+` "$@"`+"\n"), 0o700)
	return script, errors.Wrapf(err, "wrapping %s", program)
}
