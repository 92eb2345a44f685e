// Package coverage says what a log can answer for, so that missing history never reads as "nothing happened".
//
// An idle scheduler writes nothing, so silence alone proves neither a quiet cluster nor a dead recorder. The record
// proves three things. A writer was alive at each of its events. A Tick that ends its events is a clean stop. And the
// state is whole again only at the first Synced after the next Epoch. So a [Gap] runs from a writer's last event to
// that Synced. After a clean stop it is exact. After a crash it is an upper bound, since the writer may have lived
// on in silence; the lease does not narrow it, because renewals are not recorded.
//
// For example, take a Decision at 10:00, an Epoch at 10:30 and a Synced at 10:31. A question about 10:15 is answered
// with the state of 10:00, and with the note that nothing was recording for up to 31 minutes.
//
// A writer that runs, but gets no answer from the API server, logs an Outage when that begins and when it ends. The
// time between is a gap too.
//
// Nothing is folded. Each snapshot names the last Epoch and Outage before it, so a search skips the snapshots'
// stretches that have neither, and decodes the rest. TestSearchAgreesWithReadingEverything
// holds that skipping loses no gap.
//
// No log can show that its end is the present. For that, [Ask] asks the scheduler itself, and [Tracker.Liveness]
// reads the reply, or its absence. The package's names may change between releases.
package coverage
