package coverage

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

var (
	epoch  = &eventlog.Epoch{Mode: eventlog.ModeLive}
	synced = &eventlog.Synced{}
	cutOff = &eventlog.Outage{}
	back   = &eventlog.Outage{Over: true}
	stop   = &eventlog.Tick{}
	work   = &eventlog.Pause{Namespace: "shop", Lifted: true}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// minute is the time of the event with that number.
func minute(n float64) time.Time {
	return time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Minute)))
}

// logOf returns a log with a snapshot after every few events, and the gaps that reading all of it finds.
func logOf(t *testing.T, bodies ...eventlog.Body) (*source.Source, []Gap) {
	t.Helper()
	log := &eventlog.Memory{}
	recording := store.NewRecording(log, eventlog.Position{})
	recording.SnapshotEvery = 4
	state := projector.New()
	var tracker Tracker
	var gaps []Gap
	for i, body := range bodies {
		e := eventlog.Event{Seq: uint64(i + 1), Time: minute(float64(i + 1)), Body: body}
		if body == cutOff {
			e.Body = &eventlog.Outage{Since: minute(float64(i) + 0.5)}
		}
		check(t, state.Apply(e))
		check(t, recording.Add(t.Context(), e))
		check(t, recording.Flush(t.Context()))
		_, err := recording.Checkpoint(t.Context(), state)
		check(t, err)
		if gap := tracker.Add(e); gap != nil && gap.After > 0 {
			gaps = append(gaps, *gap)
		}
	}
	return &source.Source{Kind: source.KindLog, Log: log}, gaps
}

func TestSearchAgreesWithReadingEverything(t *testing.T) {
	found := 0
	seeds := uint64(20)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		bodies := []eventlog.Body{epoch, synced}
		for range 6 {
			bodies = append(bodies, slices.Repeat([]eventlog.Body{work}, random.IntN(20))...)
			if random.IntN(2) == 0 {
				bodies = append(bodies, cutOff, synced)
				bodies = append(bodies, slices.Repeat([]eventlog.Body{work}, random.IntN(10))...)
				bodies = append(bodies, slices.Repeat([]eventlog.Body{back}, random.IntN(2))...)
				bodies = append(bodies, slices.Repeat([]eventlog.Body{work}, random.IntN(10))...)
			}
			bodies = append(bodies, slices.Repeat([]eventlog.Body{stop}, random.IntN(2))...)
			for range 1 + random.IntN(2) {
				bodies = append(bodies, epoch)
				bodies = append(bodies, slices.Repeat([]eventlog.Body{work}, random.IntN(7))...)
			}
			bodies = append(bodies, synced)
		}
		src, all := logOf(t, bodies...)
		starts, err := store.Starts(t.Context(), src.Log)
		check(t, err)
		if len(starts) < 5 {
			t.Fatalf("seed %d: there are too few snapshots to skip any: %v", seed, starts)
		}
		for range 20 {
			first := 2 + random.Uint64N(uint64(len(bodies)-1))
			last := first + random.Uint64N(uint64(len(bodies))-first+1)
			c, err := OfStretch(t.Context(), src, first, last, "", "", minute(1000))
			check(t, err)
			want := slices.DeleteFunc(slices.Clone(all), func(g Gap) bool { return g.After >= last || g.Resumed <= first })
			if !slices.Equal(c.Gaps, want) {
				t.Fatalf("seed %d, events %d to %d: %v, want %v", seed, first, last, c.Gaps, want)
			}
			found += len(want)
		}
	}
	if found == 0 {
		t.Error("no question had a gap")
	}
}

func TestWhatIsSaidOfAMoment(t *testing.T) {
	restored := &eventlog.Epoch{Mode: eventlog.ModeLive, Break: "restored"}
	src, _ := logOf(t, epoch, synced, work, stop, epoch, work, synced, work, epoch, synced, stop, restored, synced, work, cutOff, synced, back, work)
	for at, want := range map[float64]string{
		1:    "still reading the cluster",
		3.5:  "",
		4:    "",
		4.5:  "for 3m0s: the scheduler stopped at 2026-03-01T10:04:00Z, and one had caught up at 2026-03-01T10:07:00Z",
		6:    "the scheduler stopped at",
		7:    "",
		8.5:  "for up to 2m0s: the scheduler was last heard at 2026-03-01T10:08:00Z",
		11.5: "the log has a break",
		14:   "",
		14.4: "",
		14.6: "the scheduler last heard from the API server at 2026-03-01T10:14:30Z, and recording went on at 2026-03-01T10:17:00Z",
		16.5: "last heard from the API server",
		17:   "",
	} {
		text := minute(at).Format(time.RFC3339)
		moment, err := src.At(t.Context(), text, minute(100))
		check(t, err)
		c, err := OfMoment(t.Context(), src, moment, text, minute(100))
		check(t, err)
		notes := strings.Join(c.Notes, " ")
		covered := want == ""
		if !strings.Contains(notes, want) || covered != (notes == "") || covered != c.Complete || covered != (c.GapAt(minute(at)) == nil) {
			t.Errorf("minute %v: %+v, want %q", at, c, want)
		}
	}
}

func TestAStretchThatBeginsBeforeTheLogOrEndsAfterIt(t *testing.T) {
	src, _ := logOf(t, epoch, synced, work, work, work, work, work, work, work, stop)
	ask := func(since, until, want string, complete bool) {
		t.Helper()
		first, last, err := src.Between(t.Context(), since, until, minute(100))
		check(t, err)
		c, err := OfStretch(t.Context(), src, first, last, since, until, minute(100))
		check(t, err)
		if !strings.Contains(strings.Join(c.Notes, " "), want) || c.Complete != complete {
			t.Errorf("from %q to %q: %+v, want %q", since, until, c, want)
		}
	}
	ask("", "", "", true)
	ask("30d", "5", "since 2026-03-01T10:01:00Z, when the log begins", false)
	ask("", "5m", "nothing after 2026-03-01T10:10:00Z, when the scheduler stopped", false)
	check(t, src.Log.(*eventlog.Memory).Purge(t.Context(), 5))
	ask("30d", "", "no longer holds the events up to 4", false)
	ask("2", "", "no longer holds the events up to 4", false)
	ask("", "", "no longer holds the events up to 4", true)
}

func TestALogThatBeginsInsideAGapListsIt(t *testing.T) {
	for _, bodies := range [][]eventlog.Body{
		{epoch, synced, stop, epoch, work, work, synced, work, work},
		{epoch, synced, cutOff, work, work, work, back, work, work},
	} {
		src, _ := logOf(t, bodies...)
		check(t, src.Log.(*eventlog.Memory).Purge(t.Context(), 5))
		c, err := OfStretch(t.Context(), src, 5, 9, "", "", minute(100))
		check(t, err)
		const want = "the log begins at 2026-03-01T10:04:00Z, while no scheduler was in touch with the cluster, and one had caught up at 2026-03-01T10:07:00Z"
		if c.Complete || !strings.Contains(strings.Join(c.Notes, " "), want) {
			t.Errorf("got %+v", c)
		}
	}
}
