package source

import (
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/xhit/go-str2duration/v2"
)

// when is a sequence number or a time.
type when struct {
	seq    uint64
	time   time.Time
	isTime bool
}

// parseWhen takes a time of day to be on the day of end, as explain prints it.
func parseWhen(text string, now, end time.Time) (when, error) {
	if seq, err := strconv.ParseUint(text, 10, 64); err == nil {
		return when{seq: seq}, nil
	}
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return when{time: t, isTime: true}, nil
	}
	if t, err := time.Parse("15:04:05Z07:00", text); err == nil {
		_, offset := t.Zone()
		zone := time.FixedZone("", offset)
		year, month, day := end.In(zone).Date()
		return when{time: time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone), isTime: true}, nil
	}
	if ago, err := ParseAge(strings.TrimPrefix(text, "-")); err == nil {
		return when{time: now.Add(-ago), isTime: true}, nil
	}
	return when{}, errors.WithHint(errors.Newf("%q is not a moment", text),
		"Give a sequence number, a time such as 2026-03-14T09:26:53Z, 09:26:53Z for the log's last day, or how long ago, such as 15m or 2d.")
}

// ParseMoment returns the event or else the time that a moment names, in a log that ends at end. Both are zero if it names neither.
func ParseMoment(text string, now, end time.Time) (seq uint64, t time.Time) {
	w, _ := parseWhen(text, now, end)
	return w.seq, w.time
}

// ParseAge reads a duration that is not negative and may begin with days: 90s, 15m, 30d, 1d12h.
func ParseAge(text string) (time.Duration, error) {
	age, err := str2duration.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.Newf("%q is not a duration such as 90s, 15m, 12h or 30d", text)
	}
	return age, nil
}
