// Package isolation checks on a real API server that no pod, namespace or webhook holds up the pods of the others.
package isolation
