package explain

import "github.com/cockroachdb/errors"

// meantError carries what its message offers in words, so that a page can make links of it.
type meantError struct {
	error
	names []string
}

func (e *meantError) Unwrap() error { return e.error }

// WithMeant adds to an error the names that may have been meant.
func WithMeant(err error, names []string) error {
	return &meantError{error: err, names: names}
}

// Meant returns the names that may have been meant, if an error is about an unknown or ambiguous one.
func Meant(err error) []string {
	var found *meantError
	if errors.As(err, &found) {
		return found.names
	}
	return nil
}
