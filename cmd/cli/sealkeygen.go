package cli

import (
	"fmt"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/eventlog/seal"
	"github.com/berth-scheduler/berth/eventlog/text"
)

// keyPair is what keygen reports.
type keyPair struct {
	PublicKey   string `json:"publicKey"`
	PrivateFile string `json:"privateFile"`
	PublicFile  string `json:"publicFile"`
}

func (a *app) keygenCommand() *cobra.Command {
	var name string
	var out output
	cmd := &cobra.Command{
		Use:   "keygen FILE",
		Short: "Make a key for signing seals",
		Long: `Keygen writes a new Ed25519 private key to FILE, and its public key to FILE.pub. It replaces no file.
Only the sealer needs the private key. Hand the public key to whoever will check the seals.`,
		Example: `  berth seal keygen seal.key --name prod-2027`,
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			pair, err := writeKeyPair(args[0], name)
			if err != nil {
				return err
			}
			if out.json {
				return writeJSON(a.stdout, pair)
			}
			fmt.Fprintf(a.stdout, "Wrote the private key to %s, and this public key to %s:\n%s\n",
				text.Safe(pair.PrivateFile), text.Safe(pair.PublicFile), text.Safe(pair.PublicKey))
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "name", "berth", "call the key by this `word` in seals and reports")
	out.register(cmd)
	return cmd
}

func writeKeyPair(path, name string) (keyPair, error) {
	private, public, err := seal.GenerateKey(name)
	if err != nil {
		return keyPair{}, errors.Wrap(err, "--name")
	}
	pair := keyPair{PublicKey: public, PrivateFile: path, PublicFile: path + ".pub"}
	for _, file := range []string{pair.PrivateFile, pair.PublicFile} {
		if _, err := os.Lstat(file); err == nil {
			return keyPair{}, errors.WithHint(errors.Newf("%s exists", file), "An archive cannot go on without its key, so give the new key another file.")
		}
	}
	if err := durable.WriteBytes(pair.PrivateFile, []byte(private+"\n")); err != nil {
		return keyPair{}, err
	}
	return pair, errors.WithStack(os.WriteFile(pair.PublicFile, []byte(public+"\n"), 0o644))
}
