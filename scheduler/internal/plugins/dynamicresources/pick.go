package dynamicresources

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog/quantity"
	"github.com/berth-scheduler/berth/eventlog/wire"
)

// pick is one device of an allocation in an Answer. A pool named after its
// node is left out, so that like nodes share one allocation.
type pick struct {
	claim                         int // an index into the demand's claims, or one past them for the extended resources
	request, driver, pool, device string
	admin                         bool

	// A share's ID is left out, so that a result can be kept for other pods. The decision derives one.
	shared   bool
	consumed []consumption // by name
}

// consumption is what a share takes of one capacity.
type consumption struct {
	name   resourcev1.QualifiedName
	amount resource.Quantity
}

// codePick defines a stored format, so it may only gain fields in its tail.
func codePick(c *wire.Coder, p *pick) {
	tail := wire.NewTail(p.shared, len(p.consumed) > 0)
	wire.Int(c, &p.claim)
	wire.String(c, &p.request)
	wire.String(c, &p.driver)
	wire.String(c, &p.pool)
	wire.String(c, &p.device)
	var admin uint8
	if p.admin {
		admin = 1
	}
	wire.EnumWithTail(c, &admin, 0, 1, &tail)
	p.admin = admin == 1
	if tail.Next(c) {
		wire.Bool(c, &p.shared)
	}
	if tail.Next(c) {
		wire.List(c, &p.consumed, codeConsumption)
	}
}

func codeConsumption(c *wire.Coder, v *consumption) {
	text := v.amount.String()
	wire.String(c, &v.name)
	wire.String(c, &text)
	if !c.Reading() {
		return
	}
	var err error
	v.amount, err = quantity.Parse(text)
	if err != nil {
		c.Fail(err)
	}
}

func encodePicks(node string, allocations []resourcev1.AllocationResult) string {
	var picks []pick
	for claim, allocation := range allocations {
		for _, r := range allocation.Devices.Results {
			if r.Pool == node {
				r.Pool = ""
			}
			p := pick{
				claim: claim, request: r.Request, driver: r.Driver, pool: r.Pool, device: r.Device,
				admin: ptr.Deref(r.AdminAccess, false), shared: r.ShareID != nil,
			}
			for _, name := range slices.Sorted(maps.Keys(r.ConsumedCapacity)) {
				p.consumed = append(p.consumed, consumption{name: name, amount: r.ConsumedCapacity[name]})
			}
			picks = append(picks, p)
		}
	}
	c := wire.Writer(nil)
	wire.List(c, &picks, codePick)
	return string(c.Buffer())
}

func decodePicks(encoded []byte) (picks []pick, err error) {
	c := wire.Reader(encoded)
	wire.List(c, &picks, codePick)
	return picks, errors.Wrap(c.Finish(), "reading the allocator's answer")
}
