package store

import (
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// The stream needs that position to tell whether a lost tail explains the difference.
func TestACacheThatDiffersFromTheLogSaysWhatItHadReached(t *testing.T) {
	log, c := leading(t, Options{})
	c.churn(1, 0)
	catalog, err := readCatalog(t.Context(), log)
	check(t, err)
	last, err := log.Frame(t.Context(), catalog.bounds.Last)
	check(t, err)
	lost := last.End()
	lost.Hash[0] ^= 1

	_, err = c.keeper.usable(t.Context(), catalog, cacheMeta{at: lost})
	var damage *eventlog.Damage
	if !errors.As(err, &damage) || damage.Reached != lost {
		t.Errorf("got %v, want damage that names %v", err, lost)
	}
}
