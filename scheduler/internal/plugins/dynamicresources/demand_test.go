package dynamicresources

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/internal/framework"
)

// A field that this library does not know stands in for bytes that another version of it wrote.
func TestDemandFollowsTheLoggedBytes(t *testing.T) {
	w := newFixture(t, 0)
	w.node("a", 1)
	w.pod("p", exactly("gpu", 1))
	before := w.ask("p", nil).Demand

	claim := claimFor("p", exactly("gpu", 1))
	metadata, errMetadata := claim.ObjectMeta.Marshal()
	spec, errSpec := claim.Spec.Marshal()
	if errMetadata != nil || errSpec != nil {
		t.Fatal(errMetadata, errSpec)
	}
	field := func(number protowire.Number, value []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
	}
	relog := func(spec []byte) uint64 {
		o := w.observed(claim)
		o.Op, o.Object = eventlog.OpChanged, slices.Concat(field(1, metadata), field(2, spec))
		w.apply(o)
		return w.ask("p", nil).Demand
	}
	if relog(spec) != before {
		t.Error("the same bytes gave another demand")
	}
	if relog(append(spec, field(99, nil)...)) == before {
		t.Error("the demand is of the claim as this library marshals it, not as it was logged")
	}
}

func TestSkippedNodeOperationsChangeNoAllocation(t *testing.T) {
	w := newFixture(t, 0)
	w.node("a", 1)
	slice := gpus("a", "a", 1)
	slice.Spec.SkipNodeOperations = []resourcev1.SkipNodeOperation{"*"}
	w.put(slice)
	w.pod("p", exactly("gpu", 1))
	w.wantCodes("p", w.ask("p", nil), framework.Pass)
}
