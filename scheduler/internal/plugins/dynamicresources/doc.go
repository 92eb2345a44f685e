// Package dynamicresources gives pods the devices that their ResourceClaims ask for.
//
// The search is Kubernetes' own allocator. Its result depends on a timeout and
// on the library's version, so it runs off the writer and is logged as an
// Answer. Everything else here is pure: it reads that Answer, checks node by
// node that the reply still holds, and puts the chosen devices in the decision.
// The binder writes them to the API server.
package dynamicresources
