// Package volumezone keeps a pod in the zones and regions with which its bound volumes are labelled.
//
// It reads labels only: a volume's node affinity is VolumeBinding's to check.
package volumezone
