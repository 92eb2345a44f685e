// Package incident says what happened to a cluster: the summary of a stretch, its evictions, and the story of a node.
//
// A zone outage is thousands of events, and whoever is woken by it can read about twenty lines. The events repeat
// themselves, though: fifty nodes are lost in the same way, and four hundred pods are evicted for the same cause.
//
// # From events to lines
//
// All three answers come from one walk, which folds the log and shows each event together with the object that it
// replaced. The summary notes an occurrence for each change that matters, and files it in a thread of its like,
// such as the evictions by the taint manager. A silence cuts a thread into bursts, and each burst is one line:
//
//	lost           n1 n2 n3                        n9        two lines, as they are an hour apart
//	taint manager           web-1 web-2 ... db-0             one line
//
// If there are too many lines, the thread that has the most must be silent twice as long before it is cut. That is
// repeated until the lines fit or every thread is one line, so a long stretch loses detail in time before it loses a topic.
// Only then are the least important lines left out, and a last line says so.
//
// What is still wrong is read from the state at the end, so it includes what went wrong before the stretch.
//
// # Evictions
//
// A pod is evicted at the first sign that it is going, which happens once in its life. Its cause is the reason of
// its DisruptionTarget condition, or the decision that marked it. Kubernetes does not link a pod to its replacement,
// so the next pod of the same controller is taken for that, and each victim gets at most one.
//
// # What the tests check
//
// However many things happen, a summary keeps to its limit, and merging lines loses no occurrence
// (TestAnyHistoryFitsTheScreen). Each victim is listed once (TestEachVictimIsListedOnceWithItsCause).
// test/incidents runs every command that a summary prints, on the log of a real zone outage.
//
// The names here may change between releases.
package incident
