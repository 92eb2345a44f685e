package cli

import (
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	basev1 "k8s.io/component-base/config/v1alpha1"

	"github.com/berth-scheduler/berth/scheduler/config"
)

// overrideFlags are the flags that stand for a field of the configuration.
type overrideFlags struct {
	elect, profiling, contention bool
	election                     basev1.LeaderElectionConfiguration
	connection                   basev1.ClientConnectionConfiguration
}

func (f *overrideFlags) register(flags *pflag.FlagSet) {
	e, c := &f.election, &f.connection
	flags.BoolVar(&f.elect, "leader-elect", true, "elect a leader among the replicas, and schedule only while holding the lease")
	flags.DurationVar(&e.LeaseDuration.Duration, "leader-elect-lease-duration", 15*time.Second, "how long a standby waits before it replaces a leader that has stopped renewing the lease")
	flags.DurationVar(&e.RenewDeadline.Duration, "leader-elect-renew-deadline", 10*time.Second, "how long a leader goes on scheduling while it cannot renew the lease")
	flags.DurationVar(&e.RetryPeriod.Duration, "leader-elect-retry-period", 2*time.Second, "how long to wait between tries to take or renew the lease")
	flags.StringVar(&e.ResourceLock, "leader-elect-resource-lock", "leases", "keep the lease in this `kind` of object: leases, configmaps or endpoints")
	flags.StringVar(&e.ResourceName, "leader-elect-resource-name", "", "the `name` of the lease's object (default berth, or kube-scheduler when serving default-scheduler)")
	flags.StringVar(&e.ResourceNamespace, "leader-elect-resource-namespace", "kube-system", "the `namespace` of the lease's object")
	flags.Float32Var(&c.QPS, "kube-api-qps", 0, "send the API server at most this `number` of requests a second, and as many again for Events; "+
		"negative means no limit (default 1000; with --config, the file's value or 50)")
	flags.Int32Var(&c.Burst, "kube-api-burst", 0, "allow a burst of this `number` of requests above --kube-api-qps (default 2000; with --config, the file's value or 100)")
	flags.StringVar(&c.ContentType, "kube-api-content-type", runtime.ContentTypeProtobuf, "send requests to the API server in this media `type`")
	flags.BoolVar(&f.profiling, "profiling", false, "serve Go's profiles at /debug/pprof/ (on by default with --config)")
	flags.BoolVar(&f.contention, "contention-profiling", false, "with --profiling, also record where goroutines block (on by default with --config)")
}

func (f *overrideFlags) apply(flags *pflag.FlagSet, c *config.Config) {
	e, connection := &c.LeaderElection, &c.ClientConnection
	override(flags, "leader-elect", &e.LeaderElect, &f.elect)
	override(flags, "leader-elect-lease-duration", &e.LeaseDuration, f.election.LeaseDuration)
	override(flags, "leader-elect-renew-deadline", &e.RenewDeadline, f.election.RenewDeadline)
	override(flags, "leader-elect-retry-period", &e.RetryPeriod, f.election.RetryPeriod)
	override(flags, "leader-elect-resource-lock", &e.ResourceLock, f.election.ResourceLock)
	override(flags, "leader-elect-resource-name", &e.ResourceName, f.election.ResourceName)
	override(flags, "leader-elect-resource-namespace", &e.ResourceNamespace, f.election.ResourceNamespace)
	override(flags, "kube-api-qps", &connection.QPS, f.connection.QPS)
	override(flags, "kube-api-burst", &connection.Burst, f.connection.Burst)
	override(flags, "kube-api-content-type", &connection.ContentType, f.connection.ContentType)
	override(flags, "profiling", &c.EnableProfiling, f.profiling)
	override(flags, "contention-profiling", &c.EnableContentionProfiling, f.contention)
}

func override[T any](flags *pflag.FlagSet, name string, field *T, value T) {
	if flags.Changed(name) {
		*field = value
	}
}
