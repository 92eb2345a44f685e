// Package seal defines a seal, which is a signed statement of how far a log had come, and the keys that sign and check
// one. It is a signed note (c2sp.org/signed-note) with Ed25519 keys. Package eventlog/archive stores seals and checks a
// series of them, and replay/sealer makes them. The names in this package may change between releases.
package seal
