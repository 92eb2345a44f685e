package manifest

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const noLimit = math.MaxInt64

var (
	specPath     = field.NewPath("spec")
	statusPath   = field.NewPath("status")
	taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
)

// checker collects an object's problems. It covers the values that a rule would
// otherwise misread, which is less than all that a server validates.
type checker struct {
	problems field.ErrorList
}

func (c *checker) add(problems ...*field.Error) { c.problems = append(c.problems, problems...) }

func (c *checker) invalid(path *field.Path, value any, why string) {
	c.add(field.Invalid(path, value, why))
}

func (c *checker) require(path *field.Path, present bool) {
	if !present {
		c.add(field.Required(path, ""))
	}
}

// plain refuses a name or a label's value that was pasted or not rendered. It would match nothing, with no word of why.
func (c *checker) plain(path *field.Path, values ...string) {
	for _, value := range values {
		if text.HasSlip(value) {
			c.invalid(path, value, "has characters that no name or label can have")
		}
	}
}

func (c *checker) within(path *field.Path, value, low, high int64) {
	switch {
	case value < low:
		c.invalid(path, value, fmt.Sprint("must be at least ", low))
	case value > high:
		c.invalid(path, value, fmt.Sprint("must be at most ", high))
	}
}

func oneOf[T ~string](c *checker, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		c.add(field.NotSupported(path, string(value), allowed))
	}
}

// unsetOrOneOf is for a field whose empty value has a meaning.
func unsetOrOneOf[T ~string](c *checker, path *field.Path, value T, allowed ...T) {
	if value != "" {
		oneOf(c, path, value, allowed...)
	}
}

func (c *checker) quantities(path *field.Path, list corev1.ResourceList) {
	for name, quantity := range list {
		if quantity.Sign() < 0 {
			c.invalid(path.Child(string(name)), quantity.String(), "must not be negative")
		}
	}
}

func (c *checker) labelSelector(path *field.Path, selector *metav1.LabelSelector) {
	c.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)...)
}
