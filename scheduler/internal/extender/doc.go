// Package extender asks scheduler extenders over HTTP, in kube-scheduler's protocol, and puts
// their replies into the Answers that the log records.
//
// It owns the wire format, the chaining of several extenders, and keeping their credentials out
// of every error. It decides nothing, and of its functions the core may call only Interested.
package extender
