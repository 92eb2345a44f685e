// Package labelindex matches label selectors and sets of labels without trying
// every pair. Sets finds the sets that a selector matches, and Selectors finds
// the selectors that match a set.
//
// The index only narrows the search: the selector itself has the last word on
// each candidate. Results come in no fixed order.
package labelindex
