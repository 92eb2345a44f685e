package cli

import (
	"math"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

type collector struct{ percent, limit uint64 }

func collectorNow() collector {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return collector{samples[0].Value.Uint64(), samples[1].Value.Uint64()}
}

// collectUntilUsual returns the settings once no collection is being put off.
func collectUntilUsual(t *testing.T) collector {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		runtime.GC()
		if now := collectorNow(); now.percent != math.MaxUint64 {
			return now
		}
	}
	t.Fatalf("the collector stays at %+v", collectorNow())
	return collector{}
}

func TestOnlyTheFirstCollectionIsPutOff(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	before := collectUntilUsual(t)
	collectLate()
	collectLate()
	if got, want := collectorNow(), (collector{math.MaxUint64, firstCollectionAt}); got != want {
		t.Errorf("until the first collection: got %+v, want %+v", got, want)
	}
	if after := collectUntilUsual(t); after != before {
		t.Errorf("after it: got %+v, want %+v", after, before)
	}
}

func TestTheUsersCollectorSettingsStand(t *testing.T) {
	for name, value := range map[string]string{"GOGC": "50", "GOMEMLIMIT": "64MiB"} {
		t.Run(name, func(t *testing.T) {
			before := collectUntilUsual(t)
			t.Setenv(name, value)
			collectLate()
			if after := collectorNow(); after != before {
				t.Errorf("got %+v, want %+v", after, before)
			}
		})
	}
}
