package store

import (
	"fmt"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

// BenchmarkPodLife reports what a Deployment's pod costs in the stream, from creation to deletion.
func BenchmarkPodLife(b *testing.B) {
	for _, batch := range []int{1, 8, 16, 64, 1024} {
		b.Run(fmt.Sprint("events-per-frame=", batch), func(b *testing.B) {
			log, err := stream.Open(b.Context(), stream.Options{Dir: b.TempDir(), Logger: quiet})
			check(b, err)
			c := newCluster(b, log, 1)
			c.names, c.digests = 1<<20, nil
			c.begin()
			for b.Loop() {
				c.run(5000, batch)
			}
			bounds, err := log.Bounds(b.Context())
			check(b, err)
			b.ReportMetric(float64(bounds.Bytes)/float64(len(c.lives)), "bytes/pod")
			check(b, log.Close())
		})
	}
}

// BenchmarkExplainReads does the reading behind an explain, on a stopped directory with 5,000 nodes and
// 50,000 standing pods: it finds a pod that is gone, reads its life, and restores the state before its decision.
func BenchmarkExplainReads(b *testing.B) {
	dir := b.TempDir()
	log, err := stream.Open(b.Context(), stream.Options{Dir: dir, Logger: quiet})
	check(b, err)
	c := newCluster(b, log, 1)
	c.nodes, c.names, c.digests, c.lives = 5000, 1<<20, nil, nil
	c.begin()
	for i := range 50_000 {
		for pod := c.newPod(fmt.Sprint("standing-", i)); pod.stage < 4; {
			c.advance(pod)
		}
		if i%100 == 0 {
			c.flush()
		}
	}
	for _, events := range []uint64{300_000, 1_000_000} {
		// The worst case: the pod comes just before a snapshot is due, and none follows.
		for c.state.Seq() < events || c.state.Seq() < c.out.snapshot+defaultSnapshotEvery-1000 {
			c.run(500, 100)
		}
		name := fmt.Sprint("wanted-", events)
		for pod := c.newPod(name); !c.advance(pod); {
		}
		c.flush()
		check(b, log.Close())
		b.Run(fmt.Sprint("events=", events), func(b *testing.B) {
			for b.Loop() {
				explainReads(b, dir, name)
			}
		})
		log, err = stream.Open(b.Context(), stream.Options{Dir: dir, Logger: quiet})
		check(b, err)
		c.out.log = log
	}
	check(b, log.Close())
}

func explainReads(b *testing.B, dir, name string) {
	log, err := stream.ReadDir(b.Context(), dir)
	check(b, err)
	pods, err := OpenPods(b.Context(), log)
	check(b, err)
	found, err := pods.Find(b.Context(), Query{Name: name})
	check(b, err)
	life, err := Life(b.Context(), log, found[0])
	if check(b, err); life[1].Body.Type() != eventlog.TypeDecision {
		b.Fatal(life)
	}
	_, err = StateAt(b.Context(), log, life[1].Seq-1)
	check(b, err)
	check(b, log.Close())
}
