package recorder

import (
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	warnEvery   = 30 * time.Second
	unreachable = "waiting for the API server"
)

// Status is nil while every kind is listed and watched. Otherwise it says what the Recorder waits for, and why.
func (r *Recorder) Status() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var waiting []string
	var cause error
	for _, m := range r.mirrors {
		if !m.ready || m.trouble != nil {
			waiting = append(waiting, m.kind.Resource().Resource)
		}
		if cause == nil {
			cause = m.trouble
		}
	}
	switch {
	case len(waiting) == 0:
		return nil
	case cause == nil:
		return errors.Newf("waiting for the first list of %s", strings.Join(waiting, ", "))
	case !isRefusal(cause):
		return errors.Wrap(cause, unreachable)
	}
	return errors.Wrapf(cause, "waiting for %s", strings.Join(waiting, ", "))
}

// report sets or clears a kind's trouble. An outage hits every kind, and is logged as one.
func (r *Recorder) report(m *mirror, trouble error) {
	r.mu.Lock()
	hadTrouble := m.trouble != nil
	m.trouble = trouble
	recovered := hadTrouble && !slices.ContainsFunc(r.mirrors, func(m *mirror) bool { return m.trouble != nil })
	if recovered {
		clear(r.warned)
	}
	message := unreachable
	if isRefusal(trouble) {
		message = "cannot record " + m.kind.Resource().Resource + "; trying again"
	}
	warn := trouble != nil && time.Since(r.warned[message]) >= warnEvery
	if warn {
		r.warned[message] = time.Now()
	}
	r.mu.Unlock()

	switch hint := errors.FlattenHints(trouble); {
	case recovered:
		r.options.Logger.Info("recording every kind again")
	case warn && hint != "":
		r.options.Logger.Warn(message, "error", trouble.Error(), "hint", hint)
	case warn:
		r.options.Logger.Warn(message, "error", trouble.Error())
	}
}

// isRefusal reports whether a working server said no to this one kind.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}
