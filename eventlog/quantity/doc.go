// Package quantity keeps Kubernetes quantities cheap to compute with.
//
// The API server accepts "memory: 1e999999999". Adding that to another quantity, or
// comparing the two, writes out all its digits, and takes hours. So each quantity is
// cut to 1e99 where it enters Berth. That is still more than any node or volume holds.
//
// The package also sums a pod's requests, in time that is linear in the size of the pod.
package quantity
