package dynamicresources

import (
	"github.com/cockroachdb/errors"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/berth-scheduler/berth/eventlog/wire"
)

// pick is one device of an allocation in an Answer. A pool named after its
// node is left out, so that like nodes share one allocation.
type pick struct {
	claim                         int // an index into the demand
	request, driver, pool, device string
	admin                         bool
}

// codePick defines a stored format, so it must not change.
func codePick(c *wire.Coder, p *pick) {
	wire.Int(c, &p.claim)
	wire.String(c, &p.request)
	wire.String(c, &p.driver)
	wire.String(c, &p.pool)
	wire.String(c, &p.device)
	wire.Bool(c, &p.admin)
}

func encodePicks(node string, allocations []resourcev1.AllocationResult) string {
	var picks []pick
	for claim, allocation := range allocations {
		for _, r := range allocation.Devices.Results {
			if r.Pool == node {
				r.Pool = ""
			}
			picks = append(picks, pick{
				claim: claim, request: r.Request, driver: r.Driver, pool: r.Pool, device: r.Device, admin: ptr.Deref(r.AdminAccess, false),
			})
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
