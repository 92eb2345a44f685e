package recorder

import "testing"

func TestOfManagersInOneSecondTheOneThatGainedFieldsIsNamed(t *testing.T) {
	created := []suspect{{"zeta", "", 5, 90}}
	tainted := []suspect{{"alpha", "", 5, 20}, {"zeta", "", 5, 80}}
	labelled := []suspect{{"alpha", "", 5, 20}, {"zeta", "", 5, 95}}
	for want, versions := range map[string][2][]suspect{"alpha": {tainted, created}, "zeta": {labelled, tainted}, "": {tainted, nil}} {
		if got := lastManager(versions[0], versions[1]); got != want {
			t.Errorf("%v after %v: %q, want %q", versions[0], versions[1], got, want)
		}
	}
}
