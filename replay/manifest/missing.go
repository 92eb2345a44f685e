package manifest

import "fmt"

// MissingPods names an object that makes pods in a real cluster, but whose pods are not among a Set's objects.
// An answer that rests on the Set must say so.
type MissingPods struct {
	Object  string `json:"object"`          // its kind, namespace and name
	Place   string `json:"place,omitempty"` // its file and line
	Message string `json:"message"`         // a whole sentence, with the reason
	// Idle says that a cluster would have none of its pods either, until somebody changes the object.
	Idle bool `json:"idle,omitempty"`
}

func missingPods(id identity, where place, reason string) MissingPods {
	missing := MissingPods{Object: id.String(), Message: fmt.Sprintf("The pods of %s are missing from this answer: %s.", id, reason)}
	if where != (place{}) {
		missing.Place = where.String()
	}
	return missing
}

func (a *admission) reportMissing(e *entry, reason string) {
	a.missing = append(a.missing, missingPods(e.id(), e.place, reason))
	a.notes.add(e, "its pods are not counted: "+reason)
}
