package explain

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/replay/sealer"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

var (
	archiveEvents   = flag.Uint64("archive-events", 10_000_000, "events in the archive of BenchmarkArchive")
	archiveLocation = flag.String("archive", "", "an unused directory or s3:// prefix for that archive, in place of a temporary directory")
)

// BenchmarkArchive opens a sealer's archive and explains one pod, as the command does.
func BenchmarkArchive(b *testing.B) {
	dir := b.TempDir()
	pods := churn(b, dir, *archiveEvents)
	location := cmp.Or(*archiveLocation, b.TempDir())
	sealInto(b, dir, location)
	for i, age := range []string{"oldest", "middle", "newest"} {
		b.Run(age, func(b *testing.B) {
			for b.Loop() {
				explainFrom(b, location, fmt.Sprint("pod-", (pods-1)*i/2))
			}
		})
	}
}

func sealInto(b *testing.B, dir, location string) {
	b.Helper()
	private, _, err := seal.GenerateKey("bench")
	if err != nil {
		b.Fatal(err)
	}
	key, err := seal.ParsePrivateKey(private)
	if err != nil {
		b.Fatal(err)
	}
	a, err := archive.Open(location)
	if err != nil {
		b.Fatal(err)
	}
	defer a.Close()
	open := func(ctx context.Context) (*source.Source, error) { return source.OpenLog(ctx, dir, stream.Remote{}) }
	if err := sealer.New(sealer.Options{Open: open, Archive: a, Keys: []seal.PrivateKey{key}}).Once(b.Context()); err != nil {
		b.Fatal(err)
	}
}

func explainFrom(b *testing.B, location, name string) {
	b.Helper()
	src, err := source.OpenLog(b.Context(), location, stream.Remote{})
	if err != nil {
		b.Fatal(err)
	}
	defer src.Close()
	story, err := New(src.Log, scheduler.Options{}).Explain(b.Context(), Request{Target: name})
	if err != nil || story.Check != Matched || len(story.Nodes) != benchNodes {
		b.Fatalf("%s was not explained: %v", name, err)
	}
}
