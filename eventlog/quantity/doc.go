// Package quantity keeps Kubernetes quantities cheap to compute with.
//
// The API server accepts "memory: 1e999999999". Adding that to another quantity, or
// comparing the two, writes out all its digits, and takes hours. So each quantity is
// cut to 1e99 where it enters Berth. That is still more than any node or volume holds.
//
// A quantity enters in one of two ways. In a decoded object, [ClampAll] finds it by the object's type and cuts it. In text,
// even parsing can be slow, so [Parse] and [ShortenJSON] first rewrite it: "1e-999999999" becomes "0.1e-30", which
// rounds up to the same 1n. A quantity within the bound keeps its value, and the tests in quantity_test.go check that
// against the Kubernetes parser.
//
// The package also sums a pod's requests, in time that is linear in the size of the pod. It imports nothing of Berth's,
// and its names may change between releases.
package quantity
