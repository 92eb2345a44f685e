// Package config turns a KubeSchedulerConfiguration, a Policy or an algorithm provider into the one effective [Config]
// that the scheduler runs with and that an Epoch records.
//
// A configuration says little by itself, because most of it is defaults, and defaults change between releases. A log
// must still be replayed with the plugins that wrote it. So every source is first translated into a
// KubeSchedulerConfiguration, and then resolved as kube-scheduler does it: defaults are filled in, each profile's
// plugins are merged with the default set, and everything is validated. [Config.Encode] then spells all of it out.
//
// For example, take a profile that only enables ImageLocality under score, with a weight of 5. It inherits the default
// set at every extension point. At score, its own entry overrides the inherited one and moves to the front. The Epoch
// lists every plugin of every point, with its weight and arguments, and disables "*" so that nothing is inherited again.
//
// Decoding what was encoded gives the same Config, but for the extenders' credentials. The tests in encode_test.go check that.
//
// A Config is resolved for one Kubernetes release, which is often not known until the cluster or the log has been read,
// and may change while Berth runs. So a Config remembers its source, and [Config.ForRelease] resolves that again. A source
// that loads under the oldest release loads under all of them, with warnings where kube-scheduler would refuse it.
// TestEverySourceLoadsUnderEveryRelease checks that.
//
// What differs between releases is in four tables: the gates (gates.go), the plugins' extension points (catalog.go), the
// fields of a file (strict.go), and the [Behaviours] that the rules ask for (behaviours.go). The package knows plugins by
// name only, and never talks to a cluster. Only [Load] reads files.
//
// Programs that embed Berth can rely on Load, Source.File and Source.Kubernetes. The other names may change between releases.
package config
