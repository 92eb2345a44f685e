package framework

import (
	"slices"

	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
)

// MaxScore is the best score, before the plugin's weight is applied.
const MaxScore = 100

// ScorePlugin is a plugin that ranks the feasible nodes.
type ScorePlugin interface {
	// PreScore prepares the plugin for one pod. Even in a local plugin it
	// may read every Node object, because it is run again when one changes.
	PreScore(Input) Scoring
}

// Scoring is the result of PreScore. The zero value is kube-scheduler's Skip: the plugin adds nothing to any node.
type Scoring struct {
	// Scorer gives the raw scores.
	Scorer Scorer
	// Two of a local plugin's scorers that have the same Key must give every node the same raw score. Any other plugin may
	// give a Key too, with the Scale AsIs, and the core then keeps its scores. They must hold for all its later
	// scorers with that key, until the node or its pods change, or the plugin calls Cluster.Invalidate for the node.
	Key string
	// Scale brings the raw scores into 0 to MaxScore.
	Scale Scale
	// ReadsEverything says that a local plugin has the scope Everything for this pod. It must then give no Key.
	ReadsEverything bool
	// Err ends the attempt with an error, unless there are too few feasible nodes to need scoring.
	Err error
}

// Scorer scores nodes for one pod. It may also be an [Explainer], a [FallibleScorer], a [BoundedScorer], a [PooledScorer] or a [TopScorer].
type Scorer interface {
	// Score sets scores[i] to the raw score of the i-th node, which is never negative. A scorer that is local or has a Key
	// may be given any nodes, feasible or not. Any other is given exactly the feasible ones, in no fixed order.
	Score(nodes cluster.Set, scores []int64)
}

// Explainer is a Scorer that can tell `berth explain` why a node got its score.
type Explainer interface {
	// Explain returns a few words, such as "had spot:PreferNoSchedule", or "".
	Explain(*cluster.Node) string
}

// FallibleScorer is a Scorer whose Score can fail.
type FallibleScorer interface {
	// Err returns the error of the last call of Score, which then ends the attempt.
	Err() error
}

// BoundedScorer is a local Scorer, with the Scale AsIs, that lets the core skip whole bands of similar nodes.
type BoundedScorer interface {
	// UpperBound returns a score that no node of the band exceeds. A bound that is too high only costs time.
	UpperBound(*cluster.Band) int64
}

// PooledScorer is a Scorer whose scores depend on which nodes are feasible, but that can work them out from a sample of those.
type PooledScorer interface {
	Pooled
	// ScoreSample gives a sample the scores that Score would give it among all feasible nodes. The sample
	// has each feasible exception, and of the other feasible nodes one for each pool.
	ScoreSample(sample cluster.Set, sampling Sampling, scores []int64)
}

// Sampling knows how a sample was taken.
type Sampling interface {
	// Weights returns how many feasible nodes each node of the sample stands for. It has to count them, so it should be called only if need be.
	Weights() []int32
}

// TopScorer is a Scorer whose scores depend on which nodes are feasible, but that can recognise its
// favourites without knowing those. It lets the core stop near the top of the local plugins' ranking.
type TopScorer interface {
	// HasTopScore reports whether the node is such a favourite. Whichever nodes are feasible beside
	// them, all favourites must get the same score, and every other node must get a lower one.
	HasTopScore(*cluster.Node) bool
}

// Scale is kube-scheduler's NormalizeScore: it maps raw scores to 0 to MaxScore.
type Scale uint8

// The scales. With the raw scores 0, 2 and 8, MoreIsBest gives 0, 25 and 100, and FewerIsBest gives 100, 75 and 0.
const (
	AsIs        Scale = iota // the raw scores are in range already
	MoreIsBest               // in proportion to the highest among the feasible nodes
	FewerIsBest              // the reverse of that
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
