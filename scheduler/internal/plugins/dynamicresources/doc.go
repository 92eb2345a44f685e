// Package dynamicresources gives pods the devices that their ResourceClaims ask for. It writes nothing to the API
// server: its choices go into the decision, and the binder carries them out.
//
// # Questions and answers
//
// The search for devices is Kubernetes' own allocator. Its result depends on a timeout and on the library's version,
// and a decision may depend on neither. So a pod with an unallocated claim takes two attempts. The first ends with a
// question about the nodes that the other filters pass. The allocator runs on another goroutine, and its reply for each
// node is logged as an Answer. The second attempt reads that Answer, and is pure like any other.
//
// The cluster may change between the two, so the filter checks that a reply still holds. An approval holds while the
// node's slices are no newer than the Answer and the chosen devices are free. A refusal holds while the same devices
// are in use. Where devices draw on counters or are given out in shares, a free device proves nothing, so an approval
// too holds only while the same amounts are in use. A changed taint rule ends every reply. A node whose reply has
// lapsed is passed over, and is asked about again only if no other node will do.
//
// Say that the allocator gives a pod gpu-0 on node a and gpu-3 on node b, and that another pod takes a's gpu-0 before
// the second attempt. The pod then goes to b. Had b been refused, the pod would ask again about a alone.
//
// # Extended resources
//
// A class may serve a resource that containers request by name. The filter makes up a claim for those that a node
// lacks, so the claim can differ from node to node, and the allocator treats it like the pod's own. The decision names
// and reserves the claim for the chosen node, which the binder then creates.
//
// # Speed
//
// The allocator is shown one node's slices at a time, and its result is kept under all of its inputs. Claims from one
// template ask for the same, and a decision changes the devices of one node, so each such pod costs at most one run.
// Like nodes share their results. What remains is a pass that copies the kept results into the Answer, which lists
// every node.
//
// # Invariant
//
// A pod gets the devices that the allocator would give it on the whole cluster, and no device, counter or capacity is
// given twice. TestAgreesWithTheAllocatorOnTheWholeCluster and TestReplyLapsesWithItsInputs check that here, and
// TestNoDeviceIsGivenTwiceOrLeftIdle in test/scenarios.
package dynamicresources
