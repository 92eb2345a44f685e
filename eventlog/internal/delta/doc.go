// Package delta writes one version of a protobuf message as its difference from the version before.
//
// A delta is a series of steps. Each copies a stretch of the old bytes, and then adds some new ones:
//
//	int    where the stretch starts, counted from the end of the stretch before
//	uint   its length
//	bytes  what follows it
//
// [Apply] defines the stored format, and knows nothing of protobuf. [Make] may be improved at any time.
package delta
