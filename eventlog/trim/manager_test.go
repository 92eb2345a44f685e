package trim

import "testing"

func TestOnlyAManagerWhoseEntryChangedIsNamed(t *testing.T) {
	entry := func(manager string, second int64, fields int) RecentManager {
		return RecentManager{manager: manager, second: second, fields: fields}
	}
	created := []RecentManager{entry("zeta", 5, 90)}
	tainted := []RecentManager{entry("alpha", 5, 20), entry("zeta", 5, 80)}
	scaled := []RecentManager{entry("zeta", 5, 80), entry("kubectl", 0, 10)}
	for name, c := range map[string]struct {
		before, after []RecentManager
		want          string
	}{
		"a new entry in the same second":  {before: created, after: tainted, want: "alpha"},
		"a larger entry":                  {before: tainted, after: []RecentManager{entry("alpha", 5, 20), entry("zeta", 5, 95)}, want: "zeta"},
		"a newer entry":                   {before: created, after: []RecentManager{entry("zeta", 6, 90)}, want: "zeta"},
		"an entry without a time":         {before: created, after: scaled, want: "kubectl"},
		"the same entry without a time":   {before: scaled, after: scaled},
		"two new entries":                 {after: tainted},
		"an eviction, which leaves none":  {before: created, after: created},
		"a removal of a manager's fields": {before: []RecentManager{entry("kubectl", 9, 10)}, after: created},
	} {
		if got := LastManager(c.after, c.before); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
