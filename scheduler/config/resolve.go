package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	basev1 "k8s.io/component-base/config/v1alpha1"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/utils/ptr"
)

// strayCharacter in a scheduler's name is nearly always pasted by mistake. kube-scheduler accepts it.
var strayCharacter = regexp.MustCompile(`[^\w./:-]`)

// maxSeconds is the most that a time.Duration holds.
const maxSeconds = math.MaxInt64 / int64(time.Second)

// resolver defaults, merges and validates a KubeSchedulerConfiguration.
type resolver struct {
	*report
	catalog Catalog
	gates   Gates
	// missing are the enabled plugins that the catalog lacks.
	missing []string
}

// newResolver takes a copy of the document, so that several releases can be resolved from it at once.
func newResolver(doc document, catalog Catalog, release string, gates Gates) *resolver {
	// SelectorSpread did the work of the default spread constraints before there were any.
	if !gates.DefaultPodTopologySpread {
		catalog = catalog.withDefault(selectorSpread, true)
	}
	return &resolver{report: &report{doc: &doc, release: release}, catalog: catalog.forRelease(release), gates: gates}
}

// finish resolves in, unless reading it has failed already.
func (r *resolver) finish(in *configv1.KubeSchedulerConfiguration) (*Config, error) {
	if r.failed() {
		return nil, r.err()
	}
	c := r.resolve(in)
	if r.failed() {
		return nil, r.err()
	}
	return c, nil
}

func (r *resolver) resolve(in *configv1.KubeSchedulerConfiguration) *Config {
	r.checkUnused(in)
	c := &Config{Release: r.release, Gates: r.gates, Extenders: r.extenders(in.Extenders), Profiles: r.profiles(in)}
	ignored := ignoredByScheduler(c.Extenders)
	if len(ignored) > 0 {
		for i := range c.Profiles {
			c.Profiles[i].Args.Fit.IgnoredResources = ignored
		}
	}
	c.InitialBackoff, c.MaxBackoff = r.backoff(in)
	c.ClientConnection = r.clientConnection(in.ClientConnection)
	c.LeaderElection = r.leaderElection(in.LeaderElection, c.Profiles)
	c.EnableProfiling = ptr.Deref(in.EnableProfiling, true)
	c.EnableContentionProfiling = ptr.Deref(in.EnableContentionProfiling, c.EnableProfiling)
	c.Warnings = r.warnings
	return c
}

func (r *resolver) checkUnused(in *configv1.KubeSchedulerConfiguration) {
	if in.Parallelism != nil {
		path := field.NewPath("parallelism")
		r.atLeast(path, int64(*in.Parallelism), 1)
		r.noEffect(path, "Berth decides on one goroutine")
	}
	r.checkPercentage(nil, in.PercentageOfNodesToScore, in.Extenders)
	if in.DelayCacheUntilActive {
		r.noEffect(field.NewPath("delayCacheUntilActive"), "a standby keeps its caches warm")
	}
}

func (r *resolver) checkPercentage(parent *field.Path, percentage *int32, extenders []configv1.Extender) {
	if percentage == nil {
		return
	}
	path := parent.Child("percentageOfNodesToScore")
	r.inRange(path, int64(*percentage), 0, 100)
	if !slices.ContainsFunc(extenders, func(e configv1.Extender) bool { return e.FilterVerb != "" || e.PrioritizeVerb != "" }) {
		r.noEffect(path, "Berth picks the best of every node")
	}
}

func (r *resolver) profiles(file *configv1.KubeSchedulerConfiguration) []Profile {
	in := file.Profiles
	if len(in) == 0 {
		in = make([]configv1.KubeSchedulerProfile, 1)
	}
	var out []Profile
	for i, given := range in {
		path := field.NewPath("profiles").Index(i)
		p := Profile{Name: ptr.Deref(given.SchedulerName, "")}
		if given.SchedulerName == nil && len(in) == 1 {
			p.Name = corev1.DefaultSchedulerName
		}
		if p.Name == "" {
			r.failf(path.Child("schedulerName"), "is required")
		} else if hasProfile(out, p.Name) {
			r.failf(path.Child("schedulerName"), "%q names an earlier profile too", p.Name)
		}
		if strayCharacter.MatchString(p.Name) {
			r.warn(path.Child("schedulerName"), fmt.Sprintf("%+q has spaces or special characters, which pods must then spell exactly so", p.Name))
		}
		r.checkPercentage(path, given.PercentageOfNodesToScore, file.Extenders)
		p.PercentageOfNodesToScore = ptr.Deref(cmp.Or(given.PercentageOfNodesToScore, file.PercentageOfNodesToScore), 0)
		r.plugins(path.Child("plugins"), ptr.Deref(given.Plugins, configv1.Plugins{}), &p)
		p.Args = r.args(path.Child("pluginConfig"), given.PluginConfig)
		out = append(out, p)
	}
	return out
}

func hasProfile(profiles []Profile, name string) bool {
	return slices.ContainsFunc(profiles, func(p Profile) bool { return p.Name == name })
}

func (r *resolver) backoff(in *configv1.KubeSchedulerConfiguration) (initial, limit time.Duration) {
	first := ptr.Deref(in.PodInitialBackoffSeconds, 1)
	most := ptr.Deref(in.PodMaxBackoffSeconds, 10)
	r.atLeast(field.NewPath("podInitialBackoffSeconds"), first, 1)
	path := field.NewPath("podMaxBackoffSeconds")
	if most < first {
		r.failf(path, "%d is less than podInitialBackoffSeconds, %d", most, first)
	} else if most > maxSeconds {
		r.failf(path, "%d is more than %d", most, maxSeconds)
	}
	return time.Duration(first) * time.Second, time.Duration(most) * time.Second
}

func (r *resolver) clientConnection(c basev1.ClientConnectionConfiguration) basev1.ClientConnectionConfiguration {
	c.ContentType = cmp.Or(c.ContentType, runtime.ContentTypeProtobuf)
	c.QPS = cmp.Or(c.QPS, 50)
	c.Burst = cmp.Or(c.Burst, 100)
	r.atLeast(field.NewPath("clientConnection", "burst"), int64(c.Burst), 0)
	return c
}

func (r *resolver) leaderElection(e basev1.LeaderElectionConfiguration, profiles []Profile) basev1.LeaderElectionConfiguration {
	// Whoever serves default-scheduler must shut kube-scheduler out, and so shares its lease.
	lease := defaultName
	if hasProfile(profiles, corev1.DefaultSchedulerName) {
		lease = configv1.SchedulerDefaultLockObjectName
	}
	e.LeaderElect = new(ptr.Deref(e.LeaderElect, true))
	e.LeaseDuration.Duration = cmp.Or(e.LeaseDuration.Duration, 15*time.Second)
	e.RenewDeadline.Duration = cmp.Or(e.RenewDeadline.Duration, 10*time.Second)
	e.RetryPeriod.Duration = cmp.Or(e.RetryPeriod.Duration, 2*time.Second)
	e.ResourceLock = cmp.Or(e.ResourceLock, "leases")
	e.ResourceName = cmp.Or(e.ResourceName, lease)
	e.ResourceNamespace = cmp.Or(e.ResourceNamespace, configv1.SchedulerDefaultLockObjectNamespace)
	if *e.LeaderElect {
		r.checkElection(e)
	}
	return e
}

func (r *resolver) checkElection(e basev1.LeaderElectionConfiguration) {
	path := field.NewPath("leaderElection")
	r.oneOf(path.Child("resourceLock"), e.ResourceLock, "leases", "configmaps", "endpoints")
	lease := e.LeaseDuration.Duration
	renew := e.RenewDeadline.Duration
	retry := e.RetryPeriod.Duration
	if retry < 0 {
		r.failf(path.Child("retryPeriod"), "%v is negative", retry)
	}
	// client-go stretches each retry by up to a fifth.
	if renew <= retry+retry/5 {
		r.failf(path.Child("renewDeadline"), "%v must be more than 1.2 times retryPeriod, %v", renew, retry)
	}
	if lease <= renew {
		r.failf(path.Child("leaseDuration"), "%v must be more than renewDeadline, %v", lease, renew)
	}
}
