package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestPrintedCommandsCarryTheSourceButNoPassword(t *testing.T) {
	for from, want := range map[string][]string{
		"nats://log.example":           {"--from", "nats://log.example", "--nats-stream", "prod"},
		"nats://me:secret@log.example": {"--nats-stream", "prod"},
	} {
		var stderr strings.Builder
		a := &app{stderr: &stderr}
		cmd := a.summaryCommand()
		if err := cmd.ParseFlags([]string{"--from", from, "--nats-stream", "prod", "--since", "1h"}); err != nil {
			t.Fatal(err)
		}
		got := a.shellOf(cmd).Source
		noted := strings.Contains(stderr.String(), "BERTH_FROM")
		if !slices.Equal(got, want) || noted == slices.Contains(want, from) {
			t.Errorf("--from %s gives %q and the note %q, want %q", from, got, stderr.String(), want)
		}
	}
}
