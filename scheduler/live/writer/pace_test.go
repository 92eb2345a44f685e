package writer

import (
	"testing"
	"time"
)

func TestOnlyABurstIsPaced(t *testing.T) {
	var p pace
	now := time.Unix(1, 0)
	paced := func(decisions int, interval time.Duration) (frames int) {
		for range decisions {
			now = now.Add(interval)
			p.decided(now)
			p.sent(now)
			if p.nextFrame.After(now) {
				frames++
			}
		}
		return frames
	}
	if n := paced(1000, 25*time.Millisecond); n > 0 {
		t.Errorf("%d frames were paced at 40 decisions a second", n)
	}
	if n := paced(20, 0); n > 0 {
		t.Errorf("%d frames were paced for 20 pods at once", n)
	}
	if n := paced(10_000, time.Millisecond); n < 9_950 {
		t.Errorf("only %d of a burst's 10,000 frames were paced", n)
	}
	if n := paced(1, time.Second); n > 0 {
		t.Error("a second after the burst, frames are still paced")
	}
}
