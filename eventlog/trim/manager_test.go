package trim

import "testing"

func TestOfManagersInOneSecondTheOneThatGainedFieldsIsNamed(t *testing.T) {
	created := []RecentManager{{"zeta", "", 5, 90}}
	tainted := []RecentManager{{"alpha", "", 5, 20}, {"zeta", "", 5, 80}}
	labelled := []RecentManager{{"alpha", "", 5, 20}, {"zeta", "", 5, 95}}
	for want, versions := range map[string][2][]RecentManager{"alpha": {tainted, created}, "zeta": {labelled, tainted}, "": {tainted, nil}} {
		if got := LastManager(versions[0], versions[1]); got != want {
			t.Errorf("%v after %v: %q, want %q", versions[0], versions[1], got, want)
		}
	}
}
