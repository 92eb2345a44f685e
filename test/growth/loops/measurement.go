package loops

// Sizes are those at which each case is played. They are past the lengths at which Berth
// turns from a search to an index, and within the limits on a pod's size.
var Sizes = [3]int{50, 100, 200}

// Measurement is what the probe prints for one case.
type Measurement struct {
	Case string
	// All is the whole play, and Bystander the part that scheduled a pod on which what was grown has no bearing.
	All, Bystander [len(Sizes)]Work
}

// Work is what some stretch of a play cost.
type Work struct {
	Loops map[int]int // by counter
	Bytes int         // allocated, by any package
}
