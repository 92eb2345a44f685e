package web

import (
	"context"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strconv"
	"testing"

	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/census"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

func TestKeptStatesEqualFreshOnes(t *testing.T) {
	log := newGrowing(t, 15)
	log.recording.SnapshotEvery = 500
	for range 70 {
		log.grow(t, 10)
	}
	kept, dice := &states{log: log}, rand.New(rand.NewPCG(1, 2))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for range 30 {
		seq := 1 + dice.Uint64N(log.last())
		_ = kept.with(cancelled, 1+dice.Uint64N(log.last()), func(*scheduler.Core) {})
		state, err := store.StateAt(t.Context(), log, seq)
		check(t, err)
		fresh, err := scheduler.New(state, scheduler.Options{})
		check(t, err)
		check(t, kept.with(t.Context(), seq, func(core *scheduler.Core) {
			if core.State().Digest() != state.Digest() ||
				!reflect.DeepEqual(census.Take(core, state.Time(), census.Filter{}), census.Take(fresh, state.Time(), census.Filter{})) {
				t.Errorf("the kept state differs at event %d", seq)
			}
		}))
		if len(kept.idle) > statesKept {
			t.Fatalf("%d states are kept", len(kept.idle))
		}
	}
}

// BenchmarkDrag asks for the heat map of 5,000 nodes with up to 50,000 pods, at 200 moments in turn.
func BenchmarkDrag(b *testing.B) {
	log := newGrowing(b, 5000)
	for range 100 {
		log.grow(b, 500)
	}
	for _, direction := range []string{"forward", "back"} {
		b.Run(direction, func(b *testing.B) {
			r := &reading{source: &source.Source{Kind: source.KindLog, Log: log}, states: &states{log: log}}
			for step := uint64(0); b.Loop(); step++ {
				at := 1 + log.last()*(100+step)/200%log.last()
				if direction == "back" {
					at = log.last() + 1 - at
				}
				_, err := r.cluster(b.Context(), url.Values{"at": {strconv.FormatUint(at, 10)}})
				check(b, err)
			}
		})
	}
}
