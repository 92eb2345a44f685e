package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// report gathers all that is wrong with a document, so that one run shows it.
type report struct {
	doc *document
	// release is the Kubernetes release that the document is checked against.
	release string
	// strict says that the document is meant for this release alone, so that what only another release accepts is an error.
	strict bool

	problems, hints, warnings []string
}

// maxProblems keeps the wrong file, with its thousands of unknown fields, from taking long to refuse.
const maxProblems = 100

func (r *report) failf(path *field.Path, format string, args ...any) {
	if len(r.problems) < maxProblems {
		r.problems = appendNew(r.problems, r.line(path, fmt.Sprintf(format, args...)))
	}
}

func (r *report) hint(text string) { r.hints = appendNew(r.hints, text) }

func (r *report) noEffect(path *field.Path, why string) {
	r.warn(path, "has no effect: "+why)
}

// unavailable reports something that another release, or another release's default gates, would accept.
func (r *report) unavailable(path *field.Path, why string) {
	if r.strict {
		r.failf(path, "%s", why)
	} else {
		r.noEffect(path, "it "+why)
	}
}

func (r *report) needsRelease(path *field.Path, release string) {
	r.unavailable(path, "needs Kubernetes "+release+" or later, and the rules are those of "+r.release)
}

func (r *report) warn(path *field.Path, text string) {
	r.warnings = appendNew(r.warnings, r.line(path, text))
}

func (r *report) inRange(path *field.Path, value, low, high int64) {
	if value < low || value > high {
		r.failf(path, "%d is not in the range %d to %d", value, low, high)
	}
}

func (r *report) atLeast(path *field.Path, value, low int64) {
	if value < low {
		r.failf(path, "%d is less than %d", value, low)
	}
}

func (r *report) oneOf(path *field.Path, value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		r.failf(path, "%q is not one of %s", value, strings.Join(allowed, ", "))
	}
}

func (r *report) line(path *field.Path, text string) string {
	if path == nil {
		return r.doc.name + ": " + text
	}
	name := path.String()
	if strings.ContainsFunc(name, func(c rune) bool { return c < ' ' || c > '~' }) {
		name = fmt.Sprintf("%q", name)
	}
	return r.doc.place(path.String()) + ": " + name + ": " + text
}

func (r *report) failed() bool { return len(r.problems) > 0 }

func (r *report) err() error {
	if !r.failed() {
		return nil
	}
	err := errors.Newf("%s", strings.Join(r.problems, "\n"))
	for _, hint := range r.hints {
		err = errors.WithHint(err, hint)
	}
	return err
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
