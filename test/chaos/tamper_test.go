package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// lastBlock is the stream's newest file. These tests write too little for a tenth.
func lastBlock(t *testing.T, b *cluster.Berth) string {
	t.Helper()
	blocks, err := filepath.Glob(filepath.Join(b.DataDir, "log/jetstream/$G/streams/BERTH/msgs/*.blk"))
	if err != nil || len(blocks) == 0 {
		t.Fatalf("the stream has no files: %v", err)
	}
	return blocks[len(blocks)-1]
}

func chunksOf(t *testing.T, b *cluster.Berth) (chunks []eventlog.Chunk) {
	log, err := stream.ReadDir(t.Context(), b.DataDir)
	must(t, err)
	defer log.Close()
	for chunk, err := range eventlog.NewCursor(eventlog.Position{}).Read(t.Context(), log) {
		must(t, err)
		chunk.Events = slices.Clone(chunk.Events)
		chunks = append(chunks, chunk)
	}
	return chunks
}

type problem struct {
	Message         string
	Sequence, Frame uint64
}

func refuted(t *testing.T, log cluster.Log) problem {
	t.Helper()
	var verification struct{ Problem problem }
	result := log.Run("verify", "-o", "json")
	if err := json.Unmarshal([]byte(result.Stdout), &verification); err != nil || result.Code != 1 {
		t.Fatalf("verify: exit status %d\n%s%s", result.Code, result.Stdout, result.Stderr)
	}
	return verification.Problem
}

func TestDamagedFilesAreLocatedAndRefused(t *testing.T) {
	c := cluster.New(t)
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{})
	for _, stop := range []func(){func() { b.Kill() }, func() { must(t, b.Stop()) }} {
		l.lap()
		stop()
		chunks, file := chunksOf(t, b), lastBlock(t, b)
		sound, err := os.ReadFile(file)
		must(t, err)
		middle, late := chunks[len(chunks)/2].Frame, chunks[len(chunks)-4].Frame
		flipped := slices.Clone(sound)
		flipped[bytes.Index(sound, middle.Data)+len(middle.Data)/2] ^= 0x10
		for _, damage := range []struct {
			frame uint64
			data  []byte
		}{
			{middle.Index, flipped},
			{late.Index, sound[:bytes.Index(sound, late.Data)+len(late.Data)/2]},
			// What is left is a valid chain of whole records; 8 bytes are the last one's checksum.
			{late.Index + 1, sound[:bytes.Index(sound, late.Data)+len(late.Data)+8]},
		} {
			must(t, os.WriteFile(file, damage.data, 0o600))
			wantRefusal(t, b, damage.frame)
			if now, err := os.ReadFile(file); err != nil || !bytes.Equal(now, damage.data) {
				t.Errorf("the refusal changed the evidence (%v)", err)
			}
		}
		must(t, os.WriteFile(file, sound, 0o600))
		b.Start()
	}
	l.audit(b.Log)
}

func wantRefusal(t *testing.T, b *cluster.Berth, frame uint64) {
	t.Helper()
	if found := refuted(t, *b.Log); found.Frame != frame {
		t.Errorf("frame %d is damaged, and verify says %+v", frame, found)
	}
	before := len(b.Output())
	b.Launch()
	code := b.WaitExit()
	if said := b.Output()[before:]; code == 0 || !strings.Contains(said, fmt.Sprint("damaged at frame ", frame)) || !strings.Contains(said, "berth repair") {
		t.Errorf("frame %d is damaged, and run ends with status %d:\n%s", frame, code, said)
	}
}

func TestAChangedDecisionIsNamed(t *testing.T) {
	c := cluster.New(t)
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{})
	l.lap()
	l.audit(b.Log)
	must(t, b.Stop())

	var forgery bytes.Buffer
	var changed uint64
	at, chunks := eventlog.Position{}, chunksOf(t, b)
	writer := bundle.NewWriter(&forgery, at)
	for i, chunk := range chunks {
		var batch eventlog.Batch
		for _, e := range chunk.Events {
			if d, ok := e.Body.(*eventlog.Decision); ok && d.Action == eventlog.ActionBind && d.Node != "n0" && i > len(chunks)/3 && changed == 0 {
				d.Node, changed = "n0", e.Seq
			}
			batch.Add(e)
		}
		for _, frame := range eventlog.BuildFrames(at, &batch) {
			must(t, writer.Frame(frame))
			at = frame.End()
		}
	}
	must(t, writer.Finish())
	forged := *b.Log
	forged.From = c.WriteFile("forged.bundle", forgery.String())
	if found := refuted(t, forged); found.Sequence != changed || !strings.Contains(found.Message, fmt.Sprint("event ", changed)) {
		t.Errorf("decision %d was changed, and verify says %+v", changed, found)
	}
}
