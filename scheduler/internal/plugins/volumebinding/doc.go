// Package volumebinding places a pod where its volumes can be reached, and
// settles the claims that wait for their first consumer: each gets the smallest
// volume that suits it, or is to be provisioned for the node.
//
// It writes nothing. Its choices go into the decision, the fold reserves them,
// the binder carries them out, and Progress says when the cluster has followed.
package volumebinding
