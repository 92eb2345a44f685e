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
	r.logger.Warn("a namespace has written all that it may to the log, so its changes are held back",
		"namespace", namespace, "bytesPerHour", limit, "hint", "Look for very large or often edited objects there, or raise --namespace-log-limit.")
}
