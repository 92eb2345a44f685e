// Package podgroup turns the three APIs for groups of pods into one model.
//
// Kubernetes has a PodGroup of its own in scheduling.k8s.io. The coscheduling plugin and Volcano each have a custom
// resource of the same name, which controllers such as Kubeflow's create. Berth imports neither project, so [Custom]
// declares their fields, and is what the log holds of them. [Of] gives the [Model] of any of the three, which is all
// that the rules read.
//
// The names here are not a public API, and may change between releases.
package podgroup
