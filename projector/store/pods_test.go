package store

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

// wantLives looks up every pod that has an event after the log's oldest moment.
func wantLives(t *testing.T, log eventlog.Log, lives map[eventlog.Ref][]uint64, after uint64) {
	t.Helper()
	pods, err := OpenPods(t.Context(), log)
	check(t, err)
	for ref, seqs := range lives {
		want := slices.DeleteFunc(slices.Clone(seqs), func(seq uint64) bool { return seq <= after })
		if len(want) == 0 {
			continue
		}
		found, err := pods.Find(t.Context(), Query{UID: ref.UID})
		if check(t, err); len(found) != 1 || found[0].Ref != ref || found[0].First != seqs[0] || found[0].Owner.Name != ref.Name[:14] {
			t.Fatalf("looking for %v, with events %v, found %v", ref, seqs, found)
		}
		life, err := Life(t.Context(), log, found[0])
		check(t, err)
		if !slices.EqualFunc(life, want, func(e eventlog.Event, seq uint64) bool { return e.Seq == seq }) {
			t.Fatalf("the life of %v is %v, want %v", ref, life, want)
		}
	}
}

func TestEveryPodsLifeIsFound(t *testing.T) {
	log, c := recorded(t, 3)
	wantLives(t, log, c.lives, 0)

	b := exported(t, log, 1000, End)
	wantLives(t, b, c.lives, b.Start().Seq)

	catalog, err := readCatalog(t.Context(), log)
	check(t, err)
	corrupt(t, log, catalog.snapshots[1].String()+indexBlob)
	corrupt(t, log, catalog.snapshots[2].String()+filterBlob)
	check(t, log.DeleteBlob(t.Context(), catalog.snapshots[3].String()+stateBlob))
	check(t, log.DeleteBlob(t.Context(), catalog.snapshots[5].String()+indexBlob))
	wantLives(t, log, c.lives, 0)
}

func TestFindByNameAndOwner(t *testing.T) {
	log, c := recorded(t, 4)
	pods, err := OpenPods(t.Context(), log)
	check(t, err)
	name := c.active[0].Name
	for q, prefix := range map[Query]string{
		{Name: name}:                                   name,
		{Namespace: "default", Name: name}:             name,
		{Namespace: "other", Name: name}:               "none",
		{Owner: Owner{"deployment", "app1"}}:           "app1",
		{Owner: Owner{"ReplicaSet", "app2-7d4b9c8f6"}}: "app2",
		{Owner: Owner{"StatefulSet", "app1"}}:          "none",
		{Namespace: "default"}:                         "app",
	} {
		want := 0
		for ref := range c.lives {
			if strings.HasPrefix(ref.Name, prefix) {
				want++
			}
		}
		found, err := pods.Find(t.Context(), q)
		if check(t, err); len(found) != want || !slices.IsSortedFunc(found, func(a, b Pod) int { return int(a.First) - int(b.First) }) {
			t.Errorf("%+v found %d pods, want %d, oldest first", q, len(found), want)
		}
	}
	if recent, err := pods.Recent(t.Context(), 100); err != nil || len(recent) != 100 {
		t.Errorf("%d recent pods: %v", len(recent), err)
	}
}

// counted counts what is read of a log.
type counted struct {
	eventlog.Log
	frames, indexes int
}

func (c *counted) Frames(ctx context.Context, first, last uint64) iter.Seq2[eventlog.Frame, error] {
	c.frames += int(last + 1 - first)
	return c.Log.Frames(ctx, first, last)
}

func (c *counted) Blob(ctx context.Context, name string) ([]byte, error) {
	if strings.HasSuffix(name, indexBlob) {
		c.indexes++
	}
	return c.Log.Blob(ctx, name)
}

func TestLookupReadsOnlyThePodsStretchAndTheTail(t *testing.T) {
	log := &eventlog.Memory{}
	c := newCluster(t, log, 5)
	c.out.SnapshotEvery, c.digests = 200, nil
	c.begin()
	for early := c.newPod("early"); !c.advance(early); {
	}
	c.run(4000, 10)

	reads := &counted{Log: log}
	pods, err := OpenPods(t.Context(), reads)
	check(t, err)
	if found, err := pods.Find(t.Context(), Query{Name: "early"}); err != nil || len(found) != 1 || reads.indexes != 1 || reads.frames > 40 {
		t.Errorf("found %v in %d indexes and %d frames: %v", found, reads.indexes, reads.frames, err)
	}
}
