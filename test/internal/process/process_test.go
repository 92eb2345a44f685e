package process_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/test/internal/process"
)

func TestAChildDiesWithItsParent(t *testing.T) {
	dir := t.TempDir()
	child, err := process.Tether(dir, "/bin/sh")
	if err != nil {
		t.Fatal(err)
	}
	// The child holds a pipe open, so the end of the pipe is the end of the child.
	pipe := filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	parent, err := process.Start(process.Spec{
		Path: "/bin/sh", Args: []string{"-c", `"$0" -c 'exec sleep 90 >"$0"' "$1" & wait`, child, pipe}, LogFile: filepath.Join(dir, "log"),
	})
	if err != nil {
		t.Fatal(err)
	}
	held, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	parent.Kill()
	_ = held.SetDeadline(time.Now().Add(time.Minute)) // Not every system has deadlines on pipes.
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child outlived its parent: %v", err)
	}
}

func TestWaitingEndsWithTheProgram(t *testing.T) {
	addr, err := process.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	p, err := process.Start(process.Spec{Path: "/bin/sh", Args: []string{"-c", "echo no luck; exit 3"}, LogFile: filepath.Join(t.TempDir(), "log")})
	if err != nil {
		t.Fatal(err)
	}
	err = p.WaitHTTP(t.Context(), "http://"+addr)
	if err == nil || !strings.Contains(err.Error(), "status 3") || !strings.Contains(err.Error(), "no luck") {
		t.Errorf("got %v, want the status and the output", err)
	}
}
