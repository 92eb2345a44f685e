// Package volumerestrictions keeps pods apart that cannot share a volume. Two pods on one node may not name the same
// disk, unless its kind lets both read it, and two pods anywhere may not use the same ReadWriteOncePod claim.
//
// It only reads the cluster, and keeps no cache.
package volumerestrictions
