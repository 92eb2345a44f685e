package plan

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth-scheduler/berth/eventlog/trim"
)

// priceOf returns 0 for a node with no price. A manifest may also have it under any other key whose last part is "price".
func priceOf(node *corev1.Node) (float64, error) {
	keys := slices.Insert(slices.Sorted(maps.Keys(node.Annotations)), 0, trim.PriceAnnotation)
	for _, key := range keys {
		text, found := node.Annotations[key]
		if !found || !strings.HasSuffix("/"+key, "/price") {
			continue
		}
		price, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(price) || price <= 0 || price > 1e12 {
			return 0, errors.WithHint(errors.Newf("node %q: the annotation %s is %q", node.Name, key, text), "give a number above zero, such as \"0.77\"")
		}
		return price, nil
	}
	return 0, nil
}

const assumeSizes = "A node with no " + trim.PriceAnnotation + " annotation costs in proportion to its size, in which 1 cpu, 8Gi of memory and a tenth of a GPU each count 1."

func sizeOf(node *corev1.Node) float64 {
	const bytesPerCPU, cpusPerGPU = 8 << 30, 10
	room := node.Status.Allocatable
	size := room.Cpu().AsApproximateFloat64() + room.Memory().AsApproximateFloat64()/bytesPerCPU
	for _, name := range slices.Sorted(maps.Keys(room)) {
		if strings.HasSuffix(string(name), "/gpu") {
			size += cpusPerGPU * new(room[name]).AsApproximateFloat64()
		}
	}
	return max(size, 0.001)
}

// fillPrices replaces each zero by a price in proportion to the node's size. It reports whether there was any.
func fillPrices(prices []float64, nodes []*corev1.Node) (estimated bool) {
	var knownPrice, knownSize float64
	for i, price := range prices {
		if price > 0 {
			knownPrice += price
			knownSize += sizeOf(nodes[i])
		}
	}
	rate := 1.0
	if knownSize > 0 {
		rate = knownPrice / knownSize
	}
	for i, price := range prices {
		if price == 0 {
			prices[i] = rate * sizeOf(nodes[i])
			estimated = true
		}
	}
	return estimated
}

// tolerance absorbs the rounding in sums of prices.
const tolerance = 1e-6

// roundCost drops that rounding.
func roundCost(cost float64) float64 { return math.Round(cost/tolerance) / (1 / tolerance) }

func costText(cost float64) string { return strconv.FormatFloat(math.Round(cost*1e4)/1e4, 'f', -1, 64) }

// allEqual is true of an empty list too.
func allEqual(prices []float64) bool { return len(slices.Compact(slices.Clone(prices))) <= 1 }
