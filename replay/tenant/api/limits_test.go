package api

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/replay/tenant"
)

func TestOneAskerCannotUseUpAnothersShare(t *testing.T) {
	l := newLimits(1)
	now := time.Now()
	admitted := func(name string, leave bool) (count int) {
		for range 100 {
			asker := l.asker(name)
			ok := asker.admit(now)
			if ok {
				count++
			}
			if ok && leave {
				asker.leave()
			}
		}
		return count
	}
	got := []int{admitted("system:serviceaccount:shop:a", true), admitted("system:serviceaccount:shop:b", true), admitted("system:serviceaccount:bank:a", true), admitted("alice", false)}
	if want := []int{readBurst, 0, readBurst, maxOpenReads}; !slices.Equal(got, want) {
		t.Errorf("admitted %v, want %v", got, want)
	}
}

func TestAReadWaitsForOneOfEachOtherAskerAndNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimits(1)
		served := make(chan string, 10)
		finish := make(chan struct{})
		for _, read := range [][2]string{{"alice", "shop"}, {"alice", "depot"}, {"alice", "yard"}, {"carol", "shop"}, {"bob", "bank"}} {
			go func() {
				release, err := l.takeTurn(t.Context(), l.asker(read[0]), read[1])
				if err != nil {
					t.Error(err)
					return
				}
				served <- read[0]
				<-finish
				release()
			}()
			synctest.Wait()
		}
		if len(served) != 1 {
			t.Errorf("%d reads run on one worker", len(served))
		}
		close(finish)
		synctest.Wait()
		if got := []string{<-served, <-served}; got[1] != "bob" {
			t.Errorf("the first to be served are %v", got)
		}
	})
}

func TestWorkThatRunsOnIsAnsweredButKeepsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		released := make(chan struct{}, 1)
		s := &server{Options: Options{Open: func(context.Context) (*source.Source, error) {
			<-stuck
			return nil, io.EOF
		}}}
		_, err := s.explainInTime(t.Context(), func() { released <- struct{}{} }, tenant.Question{})
		if !errors.Is(err, context.DeadlineExceeded) || len(released) > 0 {
			t.Errorf("got %v, with %d turns released", err, len(released))
		}
		close(stuck)
		<-released
	})
}
