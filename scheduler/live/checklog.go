package live

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/recorder"
	"github.com/berth-scheduler/berth/eventlog/sleep"
	"github.com/berth-scheduler/berth/projector"
)

const (
	requestTimeout = 10 * time.Second
	firstRetry     = 50 * time.Millisecond
	slowestRetry   = time.Second

	ownLogHint = "Give this scheduler a log of its own, with an empty --data-dir or, on external NATS, another --nats-stream and an empty --data-dir."
)

// checkLog refuses a log that this replica must not write on, and returns the cluster's identity.
func (r *replica) checkLog(ctx context.Context, state *projector.State) (types.UID, error) {
	last, _ := state.Epoch()
	switch {
	case last == nil:
		return r.clusterIdentity(ctx)
	case last.Mode == eventlog.ModeSimulated:
		return "", errors.WithHint(errors.Newf("the log in %s was written by berth simulate", r.log), ownLogHint)
	case last.Mode == eventlog.ModeLive && r.options.Shadow && !r.embedded():
		if err := r.checkStopped(ctx, state.Seq()); err != nil {
			return "", err
		}
	}
	cluster, err := r.clusterIdentity(ctx)
	if err == nil && cluster != types.UID(last.Cluster) {
		err = r.otherCluster(types.UID(last.Cluster), cluster)
	}
	return cluster, err
}

// checkStopped refuses a shared log whose scheduler may still run. A shadow takes no lease, so it would fence that
// scheduler. One that stops cleanly ends with a Tick.
func (r *replica) checkStopped(ctx context.Context, last uint64) error {
	var chunk eventlog.Chunk
	err := r.whenLogIsUp(ctx, func() error {
		frame, err := locateRecent(ctx, r.log, last)
		if err == nil {
			chunk, err = eventlog.ReadChunk(ctx, r.log, frame.Index)
		}
		return err
	})
	if err != nil || chunk.Events[len(chunk.Events)-1].Body.Type() == eventlog.TypeTick {
		return err
	}
	return errors.WithHint(errors.Newf("the log in %s is a scheduler's that may still run, and a shadow cannot write it", r.log),
		"Stop that scheduler cleanly first. Or leave out --shadow: a Berth that waits for another scheduler's lease records as a shadow too.")
}

func (r *replica) otherCluster(logged, found types.UID) error {
	return errors.WithHint(
		errors.Newf("the log in %s belongs to another cluster: its kube-system namespace has the UID %s, and this one's has %s", r.log, logged, found),
		"Check the kubeconfig. "+ownLogHint)
}

// clusterIdentity returns the UID of the namespace kube-system. It waits for as long as the API server does not
// answer.
func (r *replica) clusterIdentity(ctx context.Context) (types.UID, error) {
	var warned time.Time
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		request, cancel := context.WithTimeout(ctx, requestTimeout)
		system, err := r.clients.queries.CoreV1().Namespaces().Get(request, metav1.NamespaceSystem, metav1.GetOptions{})
		cancel()
		if err == nil {
			return system.UID, nil
		}
		if time.Since(warned) >= warnEvery && ctx.Err() == nil {
			warned = time.Now()
			r.logger.Warn("waiting for the API server to say which cluster this is", "err", err.Error())
		}
		if err := sleep.For(ctx, delay); err != nil {
			return "", err
		}
	}
}

// checkCluster notices another cluster that has come to answer at the same address.
func (t *term) checkCluster(item *recorder.Item) error {
	if item.View == nil || item.View.Kind != eventlog.KindNamespace {
		return nil
	}
	for i := range item.View.Records {
		if namespace := &item.View.Records[i]; namespace.Name == metav1.NamespaceSystem && namespace.UID != t.cluster {
			return t.otherCluster(t.cluster, namespace.UID)
		}
	}
	return nil
}
