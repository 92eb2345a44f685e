// Package chaos does harm to real processes while they schedule: Berth, NATS, their connections and their disks.
//
// It runs a short form by default, and the full one with BERTH_CHAOS=full.
package chaos
