// Package loops holds the counters that the growth test compiles into every loop.
package loops

// Counts has, for each loop, how often its body began. The test numbers the loops.
var Counts [1 << 13]int
