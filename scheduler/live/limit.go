package live

import (
	"cmp"

	"github.com/berth-scheduler/berth/eventlog/recorder"
)

func (r *replica) namespaceLimit() int64 {
	// The keeper knows the log's size only after its first look at the storage.
	logSize := cmp.Or(r.keeper.Status().Budget, r.options.Retention.MaxBytes)
	return cmp.Or(r.options.NamespaceLimit, recorder.DefaultLimit(logSize))
}

func (r *replica) warnOfLimit(namespace string, limit int64) {
	r.logger.Warn("a namespace's unbound pods have written all that they may to the log, and are held back",
		"namespace", namespace, "bytesPerHour", limit, "hint", "Look for very large or often edited pods there, or raise --namespace-log-limit.")
}
