package config

import (
	"reflect"
)

// Step is a set of rules on the way from one release to a later one.
type Step struct {
	// Rule is what differs from the step before: the name of a field of Behaviours or Gates, or DefaultPlugins.
	Rule       string
	Config     *Config
	Behaviours Behaviours
}

// Steps leads from the older of two releases to the newer, one rule at a time. The two configurations must come
// from one source. The first step has the rules of the older release, and the last has those of the newer.
func Steps(revision uint32, a, b *Config) []Step {
	older, newer := a, b
	if !Reached(b.Release, a.Release) {
		older, newer = b, a
	}
	behaviours := Rules{Revision: revision, Release: older.Release}.Behaviours(older.Gates)
	target := Rules{Revision: revision, Release: newer.Release}.Behaviours(newer.Gates)
	// The newer plugins come first. Those that have a behaviour of their own do nothing until it is on.
	steps := []Step{{Config: older, Behaviours: behaviours}, {Rule: "DefaultPlugins", Config: newer, Behaviours: behaviours}}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Behaviours]()) {
		from := reflect.ValueOf(&behaviours).Elem().FieldByIndex(field.Index)
		to := reflect.ValueOf(target).FieldByIndex(field.Index)
		if !field.Anonymous && !from.Equal(to) {
			from.Set(to)
			steps = append(steps, Step{Rule: field.Name, Config: newer, Behaviours: behaviours})
		}
	}
	return steps
}
