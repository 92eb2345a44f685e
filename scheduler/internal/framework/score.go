package framework

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// MaxScore is the best score before weighting.
const MaxScore = 100

// ScorePlugin ranks the feasible nodes.
type ScorePlugin interface {
	// PreScore of a local plugin may also read any Node object: it runs again when one changes.
	PreScore(Input) Scoring
}

// Scoring is a plugin's way to rank nodes for one pod. The zero value ranks none.
type Scoring struct {
	Scorer Scorer
	Key    string // of a local plugin: scorers with equal keys give equal raw scores
	Scale  Scale
	Err    error // aborts the attempt
}

// Scorer scores nodes for one pod. It may also be any of Explainer, FallibleScorer, BoundedScorer and TopScorer.
type Scorer interface {
	// Score fills in one score for each node. A local scorer may be given any
	// nodes; any other is given exactly the feasible ones, in no fixed order.
	Score(nodes cluster.Set, scores []int64)
}

// Explainer says what about a node made its score: "had spot:PreferNoSchedule".
type Explainer interface {
	Explain(*cluster.Node) string
}

// FallibleScorer is a Scorer whose last Score may have failed, which aborts the attempt.
type FallibleScorer interface {
	Err() error
}

// BoundedScorer is a local Scorer, with the Scale AsIs, that can rule many nodes out at once.
type BoundedScorer interface {
	// UpperBound is a score that no node of the band exceeds.
	UpperBound(*cluster.Band) int64
}

// TopScorer is a Scorer whose scores depend on which nodes are feasible, but that can tell the best without knowing them.
type TopScorer interface {
	// HasTopScore nodes, whichever nodes are feasible beside them, all get one score, and every other node gets a lower one.
	HasTopScore(*cluster.Node) bool
}

// Scale maps raw scores, none below zero, to 0..MaxScore.
type Scale uint8

// The scales.
const (
	AsIs        Scale = iota
	MoreIsBest        // in proportion to the highest among the feasible nodes
	FewerIsBest       // the reverse
)

// Apply scales one raw score, given the highest.
func (s Scale) Apply(raw, highest int64) int64 {
	if s == AsIs {
		return raw
	}
	var share int64
	if raw != 0 {
		share = MaxScore * raw / highest
	}
	if s == FewerIsBest {
		return MaxScore - share
	}
	return share
}

// ApplyAll scales the raw scores of all feasible nodes, in place.
func (s Scale) ApplyAll(scores []int64) []int64 {
	if s != AsIs {
		highest := slices.Max(scores)
		for i, raw := range scores {
			scores[i] = s.Apply(raw, highest)
		}
	}
	return scores
}
