package text

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/cockroachdb/errors"
)

// slip is something that gets into a file when it is pasted, or is used before it is rendered. A parser's error seldom names it.
type slip struct {
	pattern   *regexp.Regexp
	what, fix string
	// invisible says that an editor does not show it, so it is worth naming however far it is from the error.
	invisible bool
}

var slips = []slip{
	{
		// An error message may hold the character as an escape.
		pattern:   regexp.MustCompile(`[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]|\\u(00a0|200[0-9ab]|202f|3000)`),
		what:      "a no-break space or another special space, as text copied from a web page can",
		fix:       "Use plain spaces.",
		invisible: true,
	},
	{
		pattern:   regexp.MustCompile(`^[ -]*\t`),
		what:      "a tab",
		fix:       "YAML is indented with spaces, not tabs.",
		invisible: true,
	},
	{
		pattern: regexp.MustCompile(`\{\{|\{%`),
		what:    "a part of a template",
		fix:     "Render it first; for a chart, use the output of `helm template`.",
	},
	{
		pattern: regexp.MustCompile(`\$(\{|\(?[A-Z_]{2})`),
		what:    "a variable that was not filled in",
		fix:     "Substitute it first, for example with `envsubst`.",
	},
	{
		pattern: regexp.MustCompile(`[‘’“”„]`),
		what:    "curly quotes, as a word processor writes them",
		fix:     `Use straight quotes: " or '.`,
	},
	{
		pattern: regexp.MustCompile(`^ *[–—•] `),
		what:    "a typographic dash or a bullet",
		fix:     "An item of a list starts with a hyphen.",
	},
}

// HasSlip reports whether a value holds a special space, curly quotes, or a template or variable that was not filled in.
func HasSlip(value string) bool {
	return slices.ContainsFunc(slips, func(s slip) bool { return s.pattern.MatchString(value) })
}

// WithSlipHint explains the slip, if any, in the values that an error quotes. It returns nil for nil.
func WithSlipHint(err error) error {
	if err == nil {
		return nil
	}
	for _, s := range slips {
		if s.pattern.MatchString(err.Error()) {
			return errors.WithHintf(err, "The text has %s. %s", s.what, s.fix)
		}
	}
	return err
}

// withNearestSlip names the slip that is nearest to the line of a syntax error.
func withNearestSlip(err error, data []byte, errorLine int) error {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		return errors.WithHint(err, "Remove the lines of backticks, which belong to Markdown.")
	}
	const near = 3
	var nearest *slip
	var nearestLine, nearestDistance, number int
	for line := range bytes.Lines(data) {
		number++
		distance := max(number-errorLine, errorLine-number)
		isComment := bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("#"))
		if isComment || nearest != nil && distance >= nearestDistance {
			continue
		}
		found := slices.IndexFunc(slips, func(s slip) bool { return (s.invisible || distance <= near) && s.pattern.Match(line) })
		if found >= 0 {
			nearest = &slips[found]
			nearestLine = number
			nearestDistance = distance
		}
	}
	if nearest == nil {
		return err
	}
	return errors.WithHintf(err, "Line %d has %s. %s", nearestLine, nearest.what, nearest.fix)
}
