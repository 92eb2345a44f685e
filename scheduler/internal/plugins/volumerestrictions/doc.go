// Package volumerestrictions keeps pods apart that cannot share a volume: a
// disk spelled out in both pods on one node, or a ReadWriteOncePod claim anywhere.
package volumerestrictions
