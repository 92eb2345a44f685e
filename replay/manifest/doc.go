// Package manifest reads Kubernetes manifests as people save them, and turns them into the objects that a cluster would
// hold once they were applied.
//
// A scheduler never sees a manifest as it was written. By then the API server has refused it or filled in its defaults,
// and controllers have made pods and claims from it. [Parse] reads the files, [Set.Admit] plays the API server and those
// controllers, and [Read] does both. An object that has a UID and a version or creation time came from a real server, as
// in a dump, and stays as it is.
//
// For example, take a StatefulSet "db" with two replicas and a claim template "data", and one PersistentVolume. Admit
// gives each a UID, and adds the claim data-db-0, the pod db-0, the claim data-db-1 and the pod db-1. The pods get the
// default priority and tolerations. The first claim is bound to the volume, and a note says that the second stays
// unbound. The namespace "default", which no file mentions, comes last.
//
// No pod is left out in silence. Where only a foreign controller knows the pods, [Set.MissingPods] names the object, and
// input that would have to be rendered first, or that holds nothing, is refused.
//
// The result depends on the input alone, because there is no clock, no randomness and no cluster (FuzzRead). The cost is
// linear in the input and in what its workloads make (TestReadingIsLinear), except that each DaemonSet is tried on each
// node. What they may make is bounded (TestWorkloadsThatWouldExhaustMemoryAreRefusedAtOnce).
//
// Nothing here schedules. The package's names may change between releases.
package manifest
