// Package filter chooses objects by label selector and by patterns for their names, in the same way for every command.
// Its names may change between releases.
package filter

import (
	"path"
	"strings"

	"github.com/cockroachdb/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
)

// Filter keeps the objects that match all of its fields that are set. Its zero value keeps everything.
type Filter struct {
	Namespace Pattern
	Name      Pattern // may also be NAMESPACE/NAME
	Labels    Selector
}

// Empty reports whether the filter keeps everything.
func (f Filter) Empty() bool { return f.Namespace == "" && f.Name == "" && f.Labels.Empty() }

// Matches reports whether the filter keeps an object with this key and these labels.
func (f Filter) Matches(key eventlog.Key, objectLabels map[string]string) bool {
	return f.MatchesKey(key) && f.Labels.Matches(objectLabels)
}

// MatchesKey is Matches without the selector. An object that has no namespace matches no pattern for one.
func (f Filter) MatchesKey(key eventlog.Key) bool {
	if f.Namespace != "" && (key.Namespace == "" || !f.Namespace.Matches(key.Namespace)) {
		return false
	}
	if strings.Contains(string(f.Name), "/") {
		return f.Name.Matches(key.String())
	}
	return f.Name.Matches(key.Name)
}

// MatchesIn is Matches with the labels that the object has in a state. One that the state lacks matches no selector.
func (f Filter) MatchesIn(state *projector.State, kind eventlog.Kind, key eventlog.Key) bool {
	if !f.MatchesKey(key) {
		return false
	}
	if f.Labels.Empty() {
		return true
	}
	object := state.Get(kind, key)
	return object != nil && f.Labels.Matches(object.Value().GetLabels())
}

// Pattern is a name that may hold *, ? and [a-z], as in a shell. The empty Pattern matches every name.
// A pointer to it is a command-line flag.
type Pattern string

// Matches reports whether the whole name matches.
func (p Pattern) Matches(name string) bool {
	if p == "" || string(p) == name {
		return true
	}
	matched, _ := path.Match(string(p), name) // Set has refused a malformed pattern
	return matched
}

// HasWildcard reports whether the pattern can match more than one name.
func (p Pattern) HasWildcard() bool { return strings.ContainsAny(string(p), "*?[") }

// Set takes a pattern, unless it is malformed.
func (p *Pattern) Set(text string) error {
	if _, err := path.Match(text, ""); err != nil {
		return errors.New("want a name, or a pattern with *, ? and [a-z]")
	}
	*p = Pattern(text)
	return nil
}

func (p *Pattern) String() string { return string(*p) }

// Type names the flag's value in help.
func (*Pattern) Type() string { return "pattern" }

// Selector is a label selector as kubectl's -l takes it. The zero Selector matches all labels.
// A pointer to it is a command-line flag.
type Selector struct{ parsed labels.Selector }

// Empty reports whether the selector matches all labels.
func (s Selector) Empty() bool { return s.parsed == nil || s.parsed.Empty() }

// Matches reports whether the labels meet every requirement.
func (s Selector) Matches(objectLabels map[string]string) bool {
	return s.parsed == nil || s.parsed.Matches(labels.Set(objectLabels))
}

// Set adds the requirements of a selector, so that a second -l narrows the first.
func (s *Selector) Set(text string) error {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return errors.Wrap(err, "want a label selector such as app=web,tier!=cache")
	}
	if s.parsed == nil {
		s.parsed = labels.NewSelector()
	}
	s.parsed = s.parsed.Add(requirements...)
	return nil
}

func (s *Selector) String() string {
	if s.parsed == nil {
		return ""
	}
	return s.parsed.String()
}

// Type names the flag's value in help.
func (*Selector) Type() string { return "selector" }
