// Package nodevolumelimits keeps a node within the number of volumes that each CSI driver can attach to it.
//
// In-tree volumes count under the driver that they were migrated to.
package nodevolumelimits
