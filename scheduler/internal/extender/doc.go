// Package extender asks scheduler extenders over HTTP, in kube-scheduler's protocol, and puts
// their replies into the Answers that the log records.
//
// The extenders filter in turn, and each sees only the nodes that those before it kept. So a node is
// approved only if every extender that was asked kept it (TestFilterChainsAndScores). A filter call that
// fails gives an Answer with an error and no nodes, unless its extender is ignorable. A call that Berth
// cancels never counts as approval (TestGivingUpIsNotConsent), and no error shows a credential.
//
// The package decides nothing, and of its functions the core may call only Interested.
package extender
