// Package whatif says what another configuration, or another cluster, would have made of a recorded run.
//
// In the open loop each recorded decision is made again on the state that it
// really had. The closed loop follows the record up to the first decision that
// differs, and simulates from there. Neither calls an extender, or writes anywhere.
package whatif
