// Package delta writes one version of a protobuf message as its difference from the version before. It knows nothing
// of events or of Kubernetes types.
//
// If each change were logged as the whole object, then editing one label of a pod with a megabyte of labels would cost
// a megabyte, and one tenant could push everybody's history out of the log. A delta costs about the size of what changed.
// It is a series of steps, each of which copies a range of the old bytes and then adds some new ones:
//
//	int    where the range starts, counted from the end of the range before
//	uint   its length
//	bytes  what follows it
//
// For example, the steps (0, 4, "b") and (1, 9, "") turn "app=a,tier=web" into "app=b,tier=web". The first copies
// "app=" and adds "b", and the second skips the "a" and copies the rest.
//
// [Apply] defines the stored format, and knows nothing of protobuf. [Make] may be improved at any time, as long as
// Apply turns its result into the new version. TestApplyUndoesMake checks that, TestTheStoredFormat checks the bytes, and
// TestADeltaIsAboutTheSizeOfTheChange checks the cost.
package delta
