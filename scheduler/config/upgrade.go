package config

import (
	"slices"

	"github.com/cockroachdb/errors"
	configv1 "k8s.io/kube-scheduler/config/v1"
)

// ForRelease returns the configuration that c's source gives under another release. That is c itself under its own.
//
// Only the profiles, the gates and the warnings depend on the release, and every other field is copied from c.
// What the release does not know yet is dropped with a warning, so that a rollback never stops the scheduler.
func (c *Config) ForRelease(release string) (*Config, error) {
	if release == c.Release {
		return c, nil
	}
	if !slices.Contains(releases, release) {
		return nil, errors.Newf("this program lacks the rules of Kubernetes %q", release)
	}
	if c.resolveAgain == nil {
		return nil, errors.New("the configuration does not come from config.Load, so it cannot follow another release")
	}
	resolved, err := c.resolveAgain(release)
	if err != nil {
		return nil, errors.Wrapf(err, "under the rules of Kubernetes %s", release)
	}
	other := *c
	other.Release = release
	other.Profiles = resolved.Profiles
	other.Gates = resolved.Gates
	other.Warnings = resolved.Warnings
	return &other, nil
}

// upgradeRecorded resolves an Epoch's configuration under another release. An Epoch spells everything out, and so
// does not say what its writer left to the defaults. Whatever equals the old release's default is taken to be one.
func upgradeRecorded(old *resolver, catalog Catalog, release string) (*Config, error) {
	gates, _ := resolveGates(old.gates.changed(old.release), release)
	r := newResolver(*old.doc, catalog, release, gates)
	in := r.readConfiguration()
	for _, profile := range in.Profiles {
		if profile.Plugins != nil {
			r.addNewDefaults(profile.Plugins, old)
		}
	}
	c, err := r.finish(in)
	if err != nil {
		return nil, err
	}
	c.Warnings = nil // They would be about a file that nobody wrote.
	return c, nil
}

// addNewDefaults enables each plugin at the points where it is a default now, and was none for the old resolver.
func (r *resolver) addNewDefaults(plugins *configv1.Plugins, old *resolver) {
	all := r.catalog.all()
	for i, p := range all {
		before := old.defaultPoints(p.Name)
		turnedOff := before != 0 && !hasPlugin(plugins.Filter.Enabled, p.Name)
		if turnedOff {
			continue
		}
		added := r.defaultPoints(p.Name) &^ before
		for _, point := range extensionPoints(plugins, &Profile{}) {
			enabled := point.set.Enabled
			if added&point.point == 0 || hasPlugin(enabled, p.Name) {
				continue
			}
			at := slices.IndexFunc(enabled, func(e configv1.Plugin) bool { return indexOf(all, e.Name) > i })
			if at < 0 {
				at = len(enabled)
			}
			point.set.Enabled = slices.Insert(enabled, at, configv1.Plugin{Name: p.Name, Weight: &p.Weight})
		}
	}
}

// defaultPoints returns the points at which a profile has the plugin without asking.
func (r *resolver) defaultPoints(name string) Points {
	p, _ := r.catalog.find(name)
	if !p.Default || r.gateThatIsOff(name) != "" {
		return 0
	}
	return p.Points
}
