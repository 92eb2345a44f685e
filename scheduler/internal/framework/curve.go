package framework

import configv1 "k8s.io/kube-scheduler/config/v1"

// Interpolate returns the score for a utilization, on the straight lines between the points of a configured shape.
// Beyond the first and the last point it is flat. A shape's own scores run from 0 to 10, and are stretched to MaxScore.
func Interpolate(shape []configv1.UtilizationShapePoint, utilization int64) int64 {
	const stretch = MaxScore / 10
	var x0, y0 int64
	for i, point := range shape {
		x1, y1 := int64(point.Utilization), int64(point.Score)*stretch
		switch {
		case utilization > x1:
			x0 = x1
			y0 = y1
		case i == 0:
			return y1
		default:
			return y0 + (y1-y0)*(utilization-x0)/(x1-x0)
		}
	}
	return y0
}
