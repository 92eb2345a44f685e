package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// Revision is the rules revision by which this program decides. Once a revision is released, a change that
// alters any decision takes the next one, and adds a behaviour so that old logs keep their answers.
const Revision = 2

// releaseOfFormat1 is the release of every Epoch that names none. It never changes.
const releaseOfFormat1 = "1.34"

// Rules says which rules an Epoch decides by. Revisions only rise along a log; releases may move either way.
type Rules struct {
	Revision uint32
	Release  string
}

// RulesOf returns an Epoch's rules, or an error if only a later program has them.
func RulesOf(epoch *eventlog.Epoch) (Rules, error) {
	const hint = "use that version of berth, or a later one"
	rules := Rules{Revision: epoch.Rules, Release: cmp.Or(epoch.Release, releaseOfFormat1)}
	if rules.Revision > Revision {
		err := errors.Newf("berth %s decided by rules revision %d, and this program knows up to %d", epoch.Version, rules.Revision, Revision)
		return Rules{}, errors.WithHint(err, hint)
	}
	if !slices.Contains(releases, rules.Release) {
		err := errors.Newf("berth %s decided by the rules of Kubernetes %s, and this program knows those of %s",
			epoch.Version, rules.Release, strings.Join(releases, ", "))
		return Rules{}, errors.WithHint(err, hint)
	}
	return rules, nil
}

// Behaviours names every way in which the rules differ between revisions, releases and feature gates.
// A rule asks for a behaviour, and never compares a version. Where one is false, the older answer is given.
type Behaviours struct {
	// Each gate is a behaviour under its own name.
	Gates

	// EmptySpreadSelectorCountsNothing makes a spread constraint with an empty selector count no pod, as
	// kube-scheduler does. Without it, the constraint counts the whole namespace.
	EmptySpreadSelectorCountsNothing bool
	// MarksRefusals sets Decision.Refusal, which keeps autoscalers from adding a node for a pod that no node would help.
	MarksRefusals bool
	// ExplainsInvalidNodeTerms blames a node selector term that does not parse, such as Gt "v5", and not the node's label.
	ExplainsInvalidNodeTerms bool
	// DeviceClassesOptIn keeps a Berth that runs beside the default scheduler from allocating devices,
	// except from the DeviceClasses that are labelled for it.
	DeviceClassesOptIn bool
	// HashesOnlyLoggedClaims ties the allocator's answer to the logged bytes of the claims. Without it, the answer
	// may also be tied to the claims as the library marshals them.
	HashesOnlyLoggedClaims bool
	// AsksExtendersAboutBestNodes shows the extenders the share of the nodes that percentageOfNodesToScore gives, the
	// best first, and more only if they refuse all of those. Without it, they are shown every feasible node.
	AsksExtendersAboutBestNodes bool
	// LimitsPodSize refuses a pod that is past one of the limits on its size.
	LimitsPodSize bool
	// CapsStorageSizes takes a claim, volume or capacity of more than 8 EiB as 8 EiB. Without it, the size wraps around.
	CapsStorageSizes bool
	// PreemptionOutlivesErrors lets the allocator's error on a node that needs victims rule out only that node, and puts a
	// filter's error in the message if no other node will do. Without it, the allocator's error ends the attempt.
	PreemptionOutlivesErrors bool

	// ExplainsDeviceFaults has explanations name the taint, the feature or the fault of a pool that rules a device out.
	ExplainsDeviceFaults bool
	// NamesDeviceFeatures keeps back a device that needs a feature which is off, and names that feature in the pod's message.
	NamesDeviceFeatures bool
	// DeviceTimeoutIsAnError ends the attempt if the search for devices outlasts filterTimeout on any node.
	DeviceTimeoutIsAnError bool
	// OmitsStillNotSchedulable leaves those words out of the message of a pod with devices.
	OmitsStillNotSchedulable bool
	// CapitalisesClaimOwner writes "Pod" in the message about a claim that another pod owns.
	CapitalisesClaimOwner bool
	// OmitsRequestsOfCommonConfig lists no requests in an allocation's configuration that is for all of them.
	OmitsRequestsOfCommonConfig bool
	// FaultyPoolsReachEveryNode makes an invalid or incomplete pool that has counters count as such on every node.
	FaultyPoolsReachEveryNode bool

	// RequiresBindMountOptionsFeature keeps a pod with bindMountOptions off the nodes that do not declare VolumeBindMountOptions.
	RequiresBindMountOptionsFeature bool
	// NamesComparisonGate tells a pod with a Gt or Lt toleration which gate it needs.
	NamesComparisonGate bool
	// ResizeCountsPodTotals counts a pod that is being resized at the largest of its totals: in its spec, as allocated and
	// as it runs. Without it, each container counts at its own largest size.
	ResizeCountsPodTotals bool
	// ExplainsResizes names the pods that hold more than their spec, in the details of a node that lacks room.
	ExplainsResizes bool
	// BalanceRatesTheChange scores a node by how much the pod would improve its balance, and not by the balance that results.
	BalanceRatesTheChange bool
	// ScoresImageVolumes makes ImageLocality count the images of image volumes.
	ScoresImageVolumes bool
	// ImageVolumesRaiseTheMaximum makes each image volume raise the size that earns the top score, as each container does.
	ImageVolumesRaiseTheMaximum bool
	// PortworxNeedsNoAnnotation counts in-tree Portworx volumes on every node that has a CSINode.
	PortworxNeedsNoAnnotation bool
	// StopsAtFirstViolatedBudget lets a victim spend nothing of its other disruption budgets once it has violated one.
	StopsAtFirstViolatedBudget bool
	// AnnouncesPreemption adds the node and the number of victims to the message of a pod that preempts.
	AnnouncesPreemption bool

	// These two are the first forms of gates that were off by default.

	// AlphaDeclaredFeatures makes NodeDeclaredFeatures ask only for RestartAllContainersOnContainerExits, and name it in its message.
	AlphaDeclaredFeatures bool
	// AlphaVolumeLimitScaling looks on the node for every driver that has a CSIDriver, whatever preventPodSchedulingIfMissing says.
	AlphaVolumeLimitScaling bool
	// SchedulesGroups places the members of a PodGroup together. Without it, a pod with spec.schedulingGroup is
	// refused, and one that names a custom group is placed alone.
	SchedulesGroups bool
	// AvoidsRefusedVictims has a preemptor turn to other victims once admission has refused the deletion of one.
	AvoidsRefusedVictims bool

	// ClearsNominationWithoutPostFilter takes the nomination from a pod that fits nowhere, if its profile has no PostFilter plugin.
	ClearsNominationWithoutPostFilter bool
	// RequeuesVictimsInPreBind withdraws the binding of a victim that still waits for volumes or devices. Without it, the pod is deleted.
	RequeuesVictimsInPreBind bool
	// PreBindsSideBySide writes a pod's ResourceClaims before the wait for its volumes. Without it, they are written after.
	PreBindsSideBySide bool
	// TriesBindingFourTimes gives a binding up after the API server's fourth internal error. Without it, that is after the third.
	TriesBindingFourTimes bool
	// CountsUnscheduledPodAdd gives the metrics' event of a new pod that name. Without it, the name is UnschedulablePodAdd.
	CountsUnscheduledPodAdd bool
}

// Behaviours is the one table that turns versions and gates into behaviours.
func (r Rules) Behaviours(gates Gates) Behaviours {
	return Behaviours{
		Gates: gates,

		EmptySpreadSelectorCountsNothing: r.Revision >= 2,
		MarksRefusals:                    r.Revision >= 2,
		ExplainsInvalidNodeTerms:         r.Revision >= 2,
		DeviceClassesOptIn:               r.Revision >= 2,
		HashesOnlyLoggedClaims:           r.Revision >= 2,
		AsksExtendersAboutBestNodes:      r.Revision >= 2,
		LimitsPodSize:                    r.Revision >= 2,
		CapsStorageSizes:                 r.Revision >= 2,
		PreemptionOutlivesErrors:         r.Revision >= 2,

		ExplainsDeviceFaults:        r.Revision >= 2,
		NamesDeviceFeatures:         r.atLeast("1.35"),
		DeviceTimeoutIsAnError:      r.atLeast("1.36"),
		OmitsStillNotSchedulable:    r.atLeast("1.37"),
		CapitalisesClaimOwner:       r.atLeast("1.37"),
		OmitsRequestsOfCommonConfig: r.atLeast("1.37"),
		FaultyPoolsReachEveryNode:   gates.DRAPartitionableDevices && r.atLeast("1.35") && !r.atLeast("1.37"),

		RequiresBindMountOptionsFeature: r.atLeast("1.37"),
		NamesComparisonGate:             r.atLeast("1.35"),
		ResizeCountsPodTotals:           r.atLeast("1.37"),
		ExplainsResizes:                 r.atLeast("1.36"),
		BalanceRatesTheChange:           r.atLeast("1.36"),
		ScoresImageVolumes:              r.atLeast("1.36"),
		ImageVolumesRaiseTheMaximum:     r.atLeast("1.37"),
		PortworxNeedsNoAnnotation:       r.atLeast("1.36"),
		StopsAtFirstViolatedBudget:      r.atLeast("1.37"),
		AnnouncesPreemption:             r.atLeast("1.37"),

		AlphaDeclaredFeatures:   gates.NodeDeclaredFeatures && !r.atLeast("1.36"),
		AlphaVolumeLimitScaling: gates.VolumeLimitScaling && !r.atLeast("1.36"),

		SchedulesGroups:      r.Revision >= 2,
		AvoidsRefusedVictims: r.Revision >= 2,

		ClearsNominationWithoutPostFilter: r.atLeast("1.35"),
		RequeuesVictimsInPreBind:          r.atLeast("1.36"),
		PreBindsSideBySide:                r.atLeast("1.36"),
		TriesBindingFourTimes:             r.atLeast("1.37"),
		CountsUnscheduledPodAdd:           r.atLeast("1.37"),
	}
}

// atLeast reports whether the rules are those of that Kubernetes release or of a later one.
func (r Rules) atLeast(release string) bool { return Reached(r.Release, release) }
