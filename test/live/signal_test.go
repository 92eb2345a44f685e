package live

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/process"
)

// Reading a pipe that stays open is work that heeds no context, as a long computation is.
func TestSIGTERMEndsACommandThatIsBusy(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pods.yaml")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	simulate, err := process.Start(process.Spec{
		Path: cluster.Build(t, "./cmd/berth"), Args: []string{"simulate", "-f", pipe}, LogFile: filepath.Join(dir, "output"),
	})
	if err != nil {
		t.Fatal(err)
	}
	// This returns once the command has opened the pipe, by when it handles signals.
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()

	if err := simulate.Stop(); err != nil {
		t.Fatal(err)
	}
	if simulate.ExitCode() != 2 || !strings.Contains(simulate.Output(), "did not stop") {
		t.Errorf("exit status %d, with the output %q", simulate.ExitCode(), simulate.Output())
	}
}
