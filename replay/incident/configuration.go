package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/replay/diff"
)

// epochChanges says how a scheduler differs from the one before it, or "" if it does not.
func epochChanges(before, after *eventlog.Epoch) string {
	var changes []string
	changed := func(what, was, is string) {
		if was != is {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", what, cmp.Or(was, "unset"), cmp.Or(is, "unset")))
		}
	}
	changed("mode", before.Mode.String(), after.Mode.String())
	fields := diff.JSON(before.Config, after.Config)
	slices.SortStableFunc(fields, func(a, b diff.Field) int { return cmp.Compare(shortPath(a.Path), shortPath(b.Path)) })
	for _, field := range fields {
		name := shortPath(field.Path)
		isScalar := !strings.ContainsAny(field.Before+field.After, "{[")
		switch {
		case isScalar:
			changed(name, field.Before, field.After)
		case field.Before == "":
			changes = append(changes, name+" added")
		case field.After == "":
			changes = append(changes, name+" removed")
		default:
			changes = append(changes, name)
		}
	}
	changes = slices.Compact(changes) // a plugin is listed once for each profile and extension point
	changed("version", before.Version, after.Version)
	const releaseOfOldEpochs = "1.34"
	changed("Kubernetes rules", cmp.Or(before.Release, releaseOfOldEpochs), cmp.Or(after.Release, releaseOfOldEpochs))
	return brief(some(changes))
}

// shortPath begins a path at its last named element: "NodeAffinity.weight" says as much as all the steps that lead there.
func shortPath(path string) string {
	open := strings.LastIndexByte(path, '[')
	if open >= 0 {
		return strings.Replace(path[open+1:], "]", "", 1)
	}
	return path
}

// changesPolicy reports whether a step is an edit to a class or a budget. A budget's status changes with its pods, and is none.
func changesPolicy(s *step) bool {
	before := projector.As[*policyv1.PodDisruptionBudget](s.old)
	after := projector.As[*policyv1.PodDisruptionBudget](s.object)
	if before == nil || after == nil {
		return !s.listing
	}
	// An older scheduler recorded fewer fields, so a difference that a starting one finds may be no edit.
	return !s.late() && !equality.Semantic.DeepEqual(before.Spec, after.Spec)
}
