// Package volumes tests delayed binding against a real API server and the real PV controller.
package volumes
