// Package feed writes a log's events as lines of JSON, and after any crash goes on where it left off.
//
// The output and the cursor file cannot be written in one step, so the order decides what a crash costs. Lines are
// written first, and the cursor is moved after them. A crash between the two repeats some lines, and loses none.
// If events 1 to 90 are written and the cursor says 80, the next run begins with 81, and the lines' IDs show the repeats.
//
// A cursor is saved before the first line, so that "an hour ago" means the same after a crash. It also says whether
// the objects that open the feed are still due, and those are then written again from the first.
//
// Numbers are reused after a restore, so a cursor also holds the hash of its event's frame, which stands for all the
// history up to there. A cursor that the log does not extend is refused, never mended.
//
// The invariant is that every line up to the cursor has been written. TestTheFeedSurvivesKills in test/incidents holds
// it. The package's names may change between releases.
package feed
