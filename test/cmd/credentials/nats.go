package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/nats-io/nkeys"
)

const natsSeedFile = "nats.nk"

// guardNATS shares a configuration under which NATS admits only the holders of one key.
// Its port is published, so any user of the machine could otherwise read, write or delete the log.
func guardNATS(dir, hostDir, configFile string) error {
	config, err := os.ReadFile(configFile)
	if err != nil {
		return errors.Wrap(err, "--nats-config")
	}
	key, err := natsKey(filepath.Join(dir, natsSeedFile))
	if err != nil {
		return errors.Wrap(err, "the key for NATS")
	}
	seed, seedErr := key.Seed()
	public, publicErr := key.PublicKey()
	if err := errors.Join(seedErr, publicErr); err != nil {
		return err
	}
	config = fmt.Appendf(config, "\nauthorization { users: [{nkey: %s}] }\n", public)
	return errors.Join(
		share(dir, "nats.conf", config),
		share(dir, natsSeedFile, seed),
		handOver(hostDir, natsSeedFile, seed),
	)
}

// natsKey returns the key of an earlier run, or else a new one.
func natsKey(seedFile string) (nkeys.KeyPair, error) {
	seed, err := os.ReadFile(seedFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nkeys.CreateUser()
	}
	if err != nil {
		return nil, err
	}
	return nkeys.FromSeed(seed)
}
