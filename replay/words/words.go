// Package words writes counts, lists and times, so that the commands and the web page give them alike.
// Its names may change between releases.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Plural is such as "1 pod" or "3 pods".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Series joins things as "a, b and c".
func Series(things []string) string {
	last := len(things) - 1
	if last > 0 {
		return strings.Join(things[:last], ", ") + " and " + things[last]
	}
	return strings.Join(things, "")
}

// Some names the first few things and counts the rest: "a, b and 3 more". It names a single other thing too.
func Some(things []string, first int) string {
	if len(things) > first+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(things[:first], ", "), len(things)-first)
	}
	return Series(things)
}

// Timestamp writes a time to the second, in a form that --at takes.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Clock is Timestamp without the date, if that is the date of end.
func Clock(t, end time.Time) string {
	t = t.UTC()
	if t.Format(time.DateOnly) == end.UTC().Format(time.DateOnly) {
		return t.Format("15:04:05Z")
	}
	return Timestamp(t)
}

// Seconds writes a length of time. From a minute on, it does so as kubectl does.
func Seconds(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return duration.HumanDuration(d)
	}
}

// Wait is Seconds for a pod's wait, which is 0 if it is not known when the pod was created.
func Wait(seconds float64) string {
	if seconds <= 0 {
		return "-"
	}
	return Seconds(seconds)
}
