package election

import (
	"context"
	"math"
	"time"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
)

// The kinds of lock.
const (
	leases     = "leases"
	configMaps = "configmaps"
	endpoints  = "endpoints"
)

func newLock(o *Options) resourcelock.Interface {
	meta := metav1.ObjectMeta{Namespace: o.Config.ResourceNamespace, Name: o.Config.ResourceName}
	identity := o.Identity.String()
	switch o.Config.ResourceLock {
	case configMaps:
		return newAnnotationLock(o.Client.CoreV1().ConfigMaps(meta.Namespace), &corev1.ConfigMap{ObjectMeta: meta}, identity)
	case endpoints:
		return newAnnotationLock(o.Client.CoreV1().Endpoints(meta.Namespace), &corev1.Endpoints{ObjectMeta: meta}, identity) //nolint:staticcheck // the lock is for clusters that still use it
	default:
		return &resourcelock.LeaseLock{LeaseMeta: meta, Client: o.Client.CoordinationV1(), LockConfig: resourcelock.ResourceLockConfig{Identity: identity}}
	}
}

// watchedLock lets a Campaign see each record that client-go's elector reads, and veto each that it writes.
type watchedLock struct {
	resourcelock.Interface
	campaign *Campaign

	held            bool      // this replica has had the lease in this campaign
	holder          string    // the last other holder that was read
	renewed         time.Time // when that holder last renewed the lease
	ineligibleSince time.Time // the zero time while Eligible succeeds
}

func (l *watchedLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		l.campaign.noteHolder(record.HolderIdentity)
	}
	switch {
	case err != nil || record.HolderIdentity == l.Identity():
	case l.held:
		// The elector would go on until its renew deadline, and might take the lease back without a new term.
		err = ErrLost
		l.campaign.end(err)
	case record.HolderIdentity != "":
		err = l.checkHolder(record)
		if err != nil {
			l.campaign.end(err)
		}
	}
	return record, raw, err
}

// checkHolder returns an error if the lease's holder is a Berth that writes another log. It does so only once that
// holder is seen to renew the lease, because a predecessor that is gone for good must not lock everyone out.
func (l *watchedLock) checkHolder(record *resourcelock.LeaderElectionRecord) error {
	o := &l.campaign.options
	other, isBerth := parseIdentity(record.HolderIdentity)
	newHolder := record.HolderIdentity != l.holder
	alive := !newHolder && !record.RenewTime.Time.Equal(l.renewed)
	l.holder = record.HolderIdentity
	l.renewed = record.RenewTime.Time
	sharesLog := other.log == o.Identity.log && !o.PrivateLog
	l.campaign.standingBy.Store(!isBerth || sharesLog)
	switch {
	case !isBerth || sharesLog:
		if newHolder {
			o.Logger.Info("standing by", "lease", l.Describe(), "holder", l.holder)
		}
	case alive:
		return errors.WithHint(errors.Newf("%s holds the lease %s and writes another log than this replica", other.Process(), l.Describe()),
			"Replicas must share one log: give each the same --nats-url and --nats-stream. An unrelated scheduler needs its own --leader-elect-resource-name.")
	case o.Restarted && other.log == o.Identity.log && other.host == o.Identity.host:
		o.Logger.Info("taking the lease from this data directory's last process", "lease", l.Describe(), "holder", l.holder)
		record.HolderIdentity = ""
	case newHolder:
		o.Logger.Warn("the lease's holder may write another log; waiting to see whether it is gone", "lease", l.Describe(), "holder", l.holder)
	}
	return nil
}

func (l *watchedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.writeIfEligible(ctx, record, l.Interface.Create)
}

func (l *watchedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.writeIfEligible(ctx, record, l.Interface.Update)
}

func (l *watchedLock) writeIfEligible(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	o := &l.campaign.options
	if err := l.eligible(time.Now()); err != nil {
		return errors.Wrap(err, "leaving the lease to a replica that can reach the log")
	}
	// The elector rounds down, which would let others in before the renew deadline.
	record.LeaseDurationSeconds = int(math.Ceil(o.Config.LeaseDuration.Seconds()))
	err := write(ctx, record)
	if err == nil {
		l.held = true
		l.campaign.standingBy.Store(false)
	}
	return err
}

// eligible returns an error if this replica should not take or renew the lease. The holder is given a renew deadline
// of grace, because its unacknowledged events would be lost with its term. The elector then tries for another renew
// deadline less one retry period, so the default lease outlasts an outage of 18 s.
func (l *watchedLock) eligible(now time.Time) error {
	o := &l.campaign.options
	err := o.Eligible()
	if err == nil {
		l.ineligibleSince = time.Time{}
	} else if l.ineligibleSince.IsZero() {
		l.ineligibleSince = now
	}
	if l.held && now.Sub(l.ineligibleSince) < o.Config.RenewDeadline.Duration {
		return nil
	}
	return err
}

// release frees the lease if it is this replica's, which a request that was cut short may have made it.
// Such a request may also land between the read and the write.
func (l *watchedLock) release(ctx context.Context) (released bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		record, _, err := l.Interface.Get(ctx)
		if err != nil || record.HolderIdentity != l.Identity() {
			return err
		}
		now := metav1.Now()
		err = l.Interface.Update(ctx, resourcelock.LeaderElectionRecord{LeaderTransitions: record.LeaderTransitions, LeaseDurationSeconds: 1, AcquireTime: now, RenewTime: now})
		released = err == nil
		return err
	})
	return released, err
}
