package store

import (
	"context"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/stream"
)

func newSealerKey(t *testing.T) seal.PrivateKey {
	private, _, err := seal.GenerateKey("test")
	check(t, err)
	key, err := seal.ParsePrivateKey(private)
	check(t, err)
	return key
}

func TestRetentionKeepsWhatIsNotSealed(t *testing.T) {
	key := newSealerKey(t)
	var reports [][]byte
	report := func(end eventlog.Position, key seal.PrivateKey) {
		s, err := seal.Sign(seal.Seal{Number: 1, Chain: "chain-1-00000000", End: end}, []seal.PrivateKey{key})
		check(t, err)
		reports = append(reports, s.Data)
	}
	full := false
	log, c := leading(t, Options{
		Retention: Retention{MaxAge: time.Hour, MaxBytes: 10 << 10, SealerKeys: []seal.PublicKey{key.Public}},
		Seals:     func(context.Context) ([][]byte, error) { return reports, nil },
		Full:      func() bool { return full },
	})
	bounds := func() eventlog.Bounds {
		b, err := log.Bounds(t.Context())
		check(t, err)
		return b
	}
	c.churn(4, time.Hour)
	sealed := bounds().Head
	ofAnotherLog := sealed
	ofAnotherLog.Hash[0]++
	report(sealed, newSealerKey(t))
	report(ofAnotherLog, key)
	reports = append(reports, []byte("nonsense"))
	for _, full = range []bool{false, true} {
		c.churn(2, time.Hour)
		if status := c.keeper.Status(); bounds().First != 1 || status.UnsealedBytes != status.LogBytes {
			t.Fatalf("with no valid seal, the log begins at frame %d: %+v", bounds().First, status)
		}
	}

	report(sealed, key)
	for _, full = range []bool{false, true} {
		c.churn(6, time.Hour)
		if first := bounds().First; first == 1 || first > sealed.Frame+1 {
			t.Fatalf("with a seal of frame %d, the log begins at frame %d", sealed.Frame, first)
		}
		oldest(t, log)
	}
}

func TestAFullLogGoesOnOnceTheSealerReports(t *testing.T) {
	dir := t.TempDir()
	key := newSealerKey(t)
	log, err := stream.Open(t.Context(), stream.Options{Dir: dir, MaxBytes: 2 << 20, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { check(t, log.Close()) })
	reader, err := stream.ReadDir(t.Context(), dir)
	check(t, err)
	defer reader.Close()

	// The sealer comes back only when the log has been full for some rounds.
	fullRounds := 0
	seals := func(ctx context.Context) ([][]byte, error) {
		if log.Full() {
			fullRounds++
		}
		bounds, err := reader.Bounds(ctx)
		check(t, err)
		if fullRounds <= 3 && bounds.First != 1 {
			t.Errorf("frames up to %d were removed unsealed", bounds.First)
		}
		if fullRounds == 3 {
			fullRounds++
			s, err := seal.Sign(seal.Seal{Number: 1, Chain: "chain-1-00000000", End: bounds.Head}, []seal.PrivateKey{key})
			check(t, err)
			check(t, reader.(stream.Reporter).ReportSeal(ctx, s.Data))
		}
		return log.ReportedSeals(ctx)
	}
	c := newCluster(t, log, 1)
	c.lead(log, Options{Dir: dir, Room: log.Room, Full: log.Full, Seals: seals, Retention: Retention{SealerKeys: []seal.PublicKey{key.Public}}})
	c.begin()
	floodDuringUpkeep(t, c, 50, 50_000)
	if first := oldest(t, log); first.Seq == 1 || fullRounds <= 3 {
		t.Errorf("the log begins at %v, and was full in %d rounds", first, fullRounds)
	}
}
