// Package config turns a KubeSchedulerConfiguration, a Policy or an algorithm provider into the one effective [Config]
// that the scheduler runs with and that an Epoch records.
//
// A configuration says little by itself, because most of it is defaults, and defaults change between releases. A log
// must still be replayed with the plugins that wrote it. So every source is first translated into a
// KubeSchedulerConfiguration, and then resolved as kube-scheduler 1.34 does it: defaults are filled in, each profile's
// plugins are merged with the default set, and everything is validated. [Config.Encode] then spells all of it out.
//
// For example, take a profile that only enables ImageLocality under score, with a weight of 5. It inherits the default
// set at every extension point. At score, its own entry overrides the inherited one and moves to the front. The Epoch
// lists every plugin of every point, with its weight and arguments, and disables "*" so that nothing is inherited again.
//
// Decoding what was encoded gives the same Config, but for the extenders' credentials. The tests in encode_test.go hold that.
//
// The package also owns the table of [Behaviours], which says how the rules differ between revisions. It knows plugins by
// name only, and never talks to a cluster. Only [Load] reads files.
//
// Programs that embed Berth can rely on Load and Source.File. The other names may change between releases.
package config
