// Package column keeps local plugins' results for every node, and recomputes
// only those of the nodes that changed. It holds no rule of its own: turning
// it off changes no answer.
package column
