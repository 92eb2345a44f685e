// Package labelindex matches label selectors and sets of labels without trying every pair.
//
// Scheduling asks two questions all the time: which pods does this selector match, and which affinity
// terms, Services or budgets select this pod? [Sets] answers the first and [Selectors] the second.
//
// Both rest on the fact that most selectors require some label. A selector that says app=web can match
// only the sets with that label and value. So the index keeps lists, each named by a namespace, a label
// and perhaps a value. Sets files a set under all of its labels, and looks a selector up under the rarest
// label that it requires. Selectors does the reverse: it files a selector under one label that it
// requires, and looks a set up under each of its labels. Sets tells a label's values apart only once
// some selector has named that label.
//
// For example, take 1,000 sets that all have chart=shop, of which two have app=web. The selector
// "chart=shop,app=web,tier!=db" requires chart and app. The list for app=web is the shorter, so the
// selector is tried on two sets. A selector that requires no label, such as "tier!=db" alone, is tried
// on the whole namespace. Sets keeps such a long search's result, and later tries only the new sets.
//
// The index only narrows the search, and the selector itself judges each candidate. So the results are
// exactly those of trying every pair, which TestIndexesFindWhatTryingEveryPairFinds checks. They come in
// no fixed order. The package knows labels and namespaces only, and nothing of pods or of the state.
package labelindex
