package scheduler

import (
	"cmp"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/projector"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/internal/cluster"
	"github.com/berth-scheduler/berth/scheduler/internal/column"
	"github.com/berth-scheduler/berth/scheduler/internal/memo"
	"github.com/berth-scheduler/berth/scheduler/internal/plugins/volumebinding"
)

// Options adjust a Core. The zero value decides as the log's own writer did.
type Options struct {
	Registry Registry
	// Config replaces the configuration of every Epoch. Each Epoch keeps its release, unless the Config is pinned to one.
	Config *config.Config
	// Kubernetes replaces the release of every Epoch. It is one of config.Releases.
	Kubernetes string
	// NoExtenders decides as if none were configured. A simulation and a shadow never have any.
	NoExtenders bool
	// NoCaches computes every answer afresh. The answers are the same, only slower.
	NoCaches bool
	// NoSafetyNet turns off the five-minute retry of every waiting pod.
	NoSafetyNet bool
	// ExactWakeLimit is the number of waiting pods up to which a pod is woken just to keep the
	// counts in its message exact. Above it, a pod is woken only if it may fit. Zero means 100.
	ExactWakeLimit int
	// HoldsInSimulation lets room be held for a gang that has waited long, as it always is in a live scheduler.
	// It is for a simulation in which pods leave as time passes.
	HoldsInSimulation bool
	// Trying, if set, is called with a pod before Next or Judge runs plugins for it, and with nil when they have returned.
	// A caller can then tell which pod is to blame for a panic, or for a call that does not return.
	Trying func(*eventlog.Ref)
}

// Overrides reports whether the options replace an Epoch's configuration or release, so that decisions may differ from the record.
func (o *Options) Overrides() bool { return o.Config != nil || o.Kubernetes != "" }

// Release returns the release that replaces that of every Epoch, or "".
func (o *Options) Release() string {
	if o.Kubernetes == "" && o.Config != nil && o.Config.Pinned {
		return o.Config.Release
	}
	return o.Kubernetes
}

// Core makes the decisions for one state. It is not safe for concurrent use. Once it
// exists, events must reach the state through the Core's Apply, or its caches go stale.
type Core struct {
	state      *projector.State
	options    Options
	config     *config.Config
	behaviours config.Behaviours
	profiles   []*profile

	// These are built on first use, so that a caller who only folds events pays for none of them.
	cluster *cluster.Cluster
	specs   *memo.Map[*cluster.Shape, *preparedSpec]
	columns *column.Cache // nil with Options.NoCaches
	pending *pending
	attempt attempt // the latest one
	buffers buffers
}

// New returns a Core for a state at any position in its log.
func New(state *projector.State, options Options) (*Core, error) {
	c := &Core{state: state, options: options}
	if epoch, seq := state.Epoch(); epoch != nil || options.Config != nil {
		if err := c.configure(epoch); err != nil {
			return nil, errors.Wrapf(err, "the Epoch at event %d", seq)
		}
	}
	return c, nil
}

// NewForTakeover returns a Core for a writer that takes a log over, so its next event must be an Epoch. Unlike
// New, it does not read the previous Epoch's configuration, which may name plugins that this program lacks.
func NewForTakeover(state *projector.State, options Options) *Core {
	return &Core{state: state, options: options}
}

// configure drops everything derived and starts afresh under an Epoch's rules.
// Options may replace the Epoch's configuration and its release, but not its rules revision.
func (c *Core) configure(epoch *eventlog.Epoch) error {
	if epoch == nil {
		epoch = &eventlog.Epoch{Rules: Rules, Release: c.options.Config.Release}
	}
	rules, err := config.RulesOf(epoch)
	if err != nil {
		return err
	}
	settings := c.options.Config
	if settings == nil {
		settings, err = config.Decode(epoch, c.options.Registry.Catalog())
		if err != nil {
			return err
		}
	}
	rules.Release = cmp.Or(c.options.Release(), rules.Release)
	settings, err = settings.ForRelease(rules.Release)
	if err != nil {
		return err
	}
	fresh, err := c.Variant(&config.Step{Config: settings, Behaviours: rules.Behaviours(settings.Gates)})
	if err != nil {
		return err
	}
	*c = *fresh
	return nil
}

func (c *Core) trying(pod *eventlog.Ref) {
	if c.options.Trying != nil {
		c.options.Trying(pod)
	}
}

// State returns the state, for reading.
func (c *Core) State() *projector.State { return c.state }

// Config returns the configuration in force, or nil before the first Epoch.
func (c *Core) Config() *config.Config { return c.config }

// Behaviours returns the behaviours of the rules in force.
func (c *Core) Behaviours() *config.Behaviours { return &c.behaviours }

// Apply folds the next event into the state, and brings the cluster and the queue up to date with it.
func (c *Core) Apply(e eventlog.Event) error {
	var concluded *projector.Open
	switch body := e.Body.(type) {
	case *eventlog.Epoch:
		if c.InTrial() {
			break // the fold refuses it
		}
		if err := c.configure(body); err != nil {
			return errors.Wrapf(err, "the Epoch at event %d", e.Seq)
		}
	case *eventlog.Outcome:
		// The fold may forget the decision, so it has to be looked up first.
		concluded = c.state.Open(body.Decision)
	}
	if err := c.state.Apply(e); err != nil {
		return err
	}
	if c.pending == nil || c.InTrial() {
		c.Follow()
		return nil
	}
	c.pending.queue.Advance(e.Time)
	for _, touch := range c.state.Touched() {
		change := c.sync(touch)
		c.pending.onChange(&change, e.Seq)
	}
	c.pending.onEvent(e, concluded)
	return nil
}

// sync brings the cluster and the prepared specs up to date with one changed object.
func (c *Core) sync(touch projector.Touch) cluster.Change {
	if touch.Kind == eventlog.KindDeviceClass && c.behaviours.DRAExtendedResource {
		c.specs.Clear() // NodeResourcesFit has noted in them which resources the classes serve
	}
	return c.cluster.Sync(touch)
}

// LayOut builds the cluster's arrays and indexes now, for a caller that has time to spare before the first decision.
func (c *Core) LayOut() { c.layout() }

// layout returns the state laid out for scheduling, and builds that on the first call.
func (c *Core) layout() *cluster.Cluster {
	if c.cluster == nil {
		c.cluster = cluster.New(c.state, c.behaviours, !c.options.NoCaches, c.servedNames()...)
		limit := 0
		if !c.options.NoCaches {
			limit = maxPreparedSpecs
			c.columns = column.New(c.cluster)
		}
		c.specs = memo.New[*cluster.Shape, *preparedSpec](limit)
	}
	return c.cluster
}

// Cached returns the number of entries in the caches, which is bounded whatever the pods are.
func (c *Core) Cached() int {
	if c.columns == nil {
		return 0
	}
	return c.cluster.Cached() + c.specs.Len() + c.columns.Len()
}

func (c *Core) callsExtenders() bool {
	return !c.options.NoExtenders && c.state.Mode() == eventlog.ModeLive
}

// profileOf returns the profile that a pod names. It falls back on the
// first one, so that another scheduler's pod can be asked about too.
func (c *Core) profileOf(pod *cluster.Pod) *profile {
	for _, p := range c.profiles[1:] {
		if p.name == pod.Value.Spec.SchedulerName {
			return p
		}
	}
	return c.profiles[0]
}

// servedNames returns the scheduler names that a live log's own writer served,
// even where Options.Config has others. It returns nil for any other kind of log.
func (c *Core) servedNames() []string {
	if c.state.Mode() != eventlog.ModeLive {
		return nil
	}
	epoch, _ := c.state.Epoch()
	settings := c.config
	if c.options.Config != nil {
		if recorded, err := config.Decode(epoch, c.options.Registry.Catalog()); err == nil {
			settings = recorded
		}
	}
	return settings.ProfileNames()
}

// serves reports whether the pod is this scheduler's to place.
func (c *Core) serves(pod *cluster.Pod) bool {
	return c.state.Mode() == eventlog.ModeSimulated || c.profileOf(pod).name == pod.Value.Spec.SchedulerName
}

// VolumeProgress says whether the volumes that a binding waits for are ready, or why they never will be.
func (c *Core) VolumeProgress(d *eventlog.Decision, written []eventlog.Write) (ready bool, failure string) {
	return volumebinding.Progress(c.layout(), d, written)
}
