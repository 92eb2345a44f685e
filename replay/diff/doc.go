// Package diff says what changed between two moments of a log, field by field, and by whom.
//
// It only folds and compares: it runs no plugin, and sees only the fields that are recorded.
package diff
