package storage

import "k8s.io/apimachinery/pkg/api/resource"

// Size writes a number of bytes as a manifest would. A number that both kinds of unit divide is
// written in the decimal ones, unless it is a whole number of Mi.
func Size(bytes int64) string {
	format := resource.DecimalSI
	if bytes%1024 == 0 && (bytes%1000 != 0 || bytes%(1<<20) == 0) {
		format = resource.BinarySI
	}
	return resource.NewQuantity(bytes, format).String()
}
