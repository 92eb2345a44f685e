package chaos

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// rebuilding is what a start says when it cannot use its cache.
const rebuilding = "rebuilding the state cache"

// throttled is a client too slow for the load, so that a fault finds many decisions half carried out.
const throttled = "clientConnection: {qps: 60, burst: 5}\n"

func TestKillsOfASingleReplica(t *testing.T) {
	c, dice := cluster.New(t), rand.New(rand.NewPCG(1, 0))
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{Config: throttled})
	for i := range rounds(5, 100) {
		l.advance(1 + dice.IntN(2*backlog))
		b.Kill()
		if i%5 == 4 { // one more, in the middle of the recovery
			b.Launch()
			time.Sleep(time.Duration(dice.Int64N(int64(300 * time.Millisecond))))
			b.Kill()
		}
		b.Start()
	}
	l.lap()
	l.audit(b.Log)
	must(t, b.Stop())

	cached, rebuilt := digest(t, b.DataDir)
	if rebuilt {
		t.Error("an orderly stop left no usable cache")
	}
	must(t, os.Remove(cacheOf(b)))
	if folded, rebuilt := digest(t, b.DataDir); folded != cached || !rebuilt {
		t.Errorf("the digest is %s with bbolt, and %s without (rebuilt: %t)", cached, folded, rebuilt)
	}
}

func cacheOf(b *cluster.Berth) string { return filepath.Join(b.DataDir, "state.db") }

// digest loads a stopped data directory as a start does.
func digest(t *testing.T, dir string) (digest string, rebuilt bool) {
	t.Helper()
	var said strings.Builder
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir})
	must(t, err)
	defer func() { must(t, log.Close()) }()
	keeper := store.Open(log, store.Options{Dir: dir, Logger: slog.New(slog.NewTextHandler(&said, nil))})
	follower, err := keeper.Load(t.Context())
	keeper.Close()
	must(t, err)
	return follower.State().Digest(), strings.Contains(said.String(), rebuilding)
}

func TestADamagedCacheIsRebuilt(t *testing.T) {
	c, dice := cluster.New(t), rand.New(rand.NewPCG(2, 0))
	l, b := startLoad(t, c), c.StartBerth(cluster.BerthOptions{})
	page := os.Getpagesize()
	for i := range rounds(2, 20) {
		l.lap()
		must(t, b.Stop())
		data, err := os.ReadFile(cacheOf(b))
		must(t, err)
		// The first two pages say where the rest are, so bbolt opens the file and trips later.
		if i%2 == 0 {
			data = data[:2*page+dice.IntN(page)]
		} else {
			for at := 2 * page; at < len(data); at += 1 + dice.IntN(page/8) {
				data[at] ^= byte(1 + dice.IntN(255))
			}
		}
		must(t, os.WriteFile(cacheOf(b), data, 0o600))
		before := strings.Count(b.Output(), rebuilding)
		b.Start()
		if b.WaitReady(); strings.Count(b.Output(), rebuilding) == before {
			t.Errorf("damage %d went unnoticed", i)
		}
	}
	l.lap()
	l.audit(b.Log)
}
