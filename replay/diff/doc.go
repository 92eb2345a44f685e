// Package diff says what changed between two moments of a log, field by field, and by whom.
//
// It folds the events in between and keeps each version of every object that they touch. The first version is
// compared with the last, and each field that differs is credited to the last version that changed it. So a label that
// one client sets and another then overwrites is one change, by the second, and one that is set and removed is none.
// TestStateDiffAndReplayOfAPreemption in cmd/cli checks the credit for Berth's own decisions.
//
// The package runs no plugin, and sees only the fields that are recorded. Its names may change between releases.
package diff
