// Package growth checks that Berth's work grows no faster than its input. It counts work, and times nothing.
//
// The test builds the program in probe with a counter in every loop: in Berth's packages, in the
// standard package slices, and in the Kubernetes helpers that Berth calls. No loop needs to be marked.
// The probe then schedules small clusters in which one thing at a time is made larger: each list
// and map that a recorded pod, node, budget, volume or claim can hold, and the number of apps.
// It also plays five workloads of the benchmarks, in which nodes, pods, apps and namespaces grow together.
// A failure names what was grown, and the loop that ran too often.
//
// BERTH_SEEDS sets how many random ways of filling each list are tried, beside the two fixed ones.
package growth
