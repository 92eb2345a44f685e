// Package words writes counts and lengths of time, so that the commands and the web page give them alike.
// Its names may change between releases.
package words

import (
	"strconv"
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
