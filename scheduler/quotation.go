package scheduler

import "strings"

// Quotation is the error text of a library or a custom plugin that an attempt put in its message, or "".
// Another build may word it differently, so it is no part of what a recomputed decision must match.
type Quotation string

// Quotation returns the quotation in the latest attempt of Decide, Judge or Explain.
func (c *Core) Quotation() Quotation { return c.attempt.quotation }

// Agrees reports whether a recorded text equals a recomputed one up to the point where the quotation begins.
func (q Quotation) Agrees(recorded, recomputed string) bool {
	ownWords, _, quotes := strings.Cut(recomputed, string(q))
	if q == "" || !quotes {
		return recorded == recomputed
	}
	return strings.HasPrefix(recorded, ownWords)
}
