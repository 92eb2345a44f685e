package seal

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/mod/sumdb/note"

	"github.com/berth-scheduler/berth/eventlog/text"
)

const privatePrefix = "PRIVATE+KEY+"

// PublicKey checks seals.
type PublicKey struct{ verifier note.Verifier }

// Name tells keys apart in a message. It is the start of the key's text.
func (k PublicKey) Name() string {
	return fmt.Sprintf("%s+%08x", k.verifier.Name(), k.verifier.KeyHash())
}

// PrivateKey signs seals.
type PrivateKey struct {
	Public PublicKey
	signer note.Signer
}

// GenerateKey returns the texts of a new pair of keys. Each is one line.
func GenerateKey(name string) (private, public string, err error) {
	private, public, err = note.GenerateKey(rand.Reader, name)
	if err != nil {
		return "", "", errors.WithStack(err)
	}
	if _, err := note.NewVerifier(public); err != nil {
		return "", "", errors.Newf("%q cannot be the name of a key: it must be one word, without a plus sign", name)
	}
	return private, public, nil
}

// ParsePrivateKey reads the text of a private key. No error quotes it.
func ParsePrivateKey(line string) (PrivateKey, error) {
	signer, err := note.NewSigner(line)
	if err != nil {
		return PrivateKey{}, errors.WithHint(errors.New("it is not a private key for seals"), "To make one: berth seal keygen FILE")
	}
	// The note package cannot give the public half. NewSigner has checked the form: NAME+HASH+BASE64, of an algorithm's number and a seed.
	fields := strings.SplitN(strings.TrimPrefix(line, privatePrefix), "+", 3)
	raw, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return PrivateKey{}, errors.WithStack(err)
	}
	publicText, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(raw[1:]).Public().(ed25519.PublicKey))
	if err != nil {
		return PrivateKey{}, errors.WithStack(err)
	}
	public, err := parsePublicKey(publicText)
	return PrivateKey{Public: public, signer: signer}, err
}

func parsePublicKey(line string) (PublicKey, error) {
	if strings.HasPrefix(line, privatePrefix) {
		return PublicKey{}, errors.WithHint(errors.New("it is a private key"), "Give the public key, which `berth seal keygen` wrote to a file that ends in .pub.")
	}
	verifier, err := note.NewVerifier(line)
	if err != nil {
		return PublicKey{}, errors.New("it is not a public key for seals, which is one line of the form NAME+1a2b3c4d+BASE64")
	}
	return PublicKey{verifier: verifier}, nil
}

// ReadPrivateKey reads a file that holds a private key.
func ReadPrivateKey(path string) (PrivateKey, error) {
	if strings.HasPrefix(path, privatePrefix) {
		return PrivateKey{}, errors.New("give the file that holds the private key, since other users can read a command line")
	}
	line, err := readLine(path)
	if err != nil {
		return PrivateKey{}, err
	}
	key, err := ParsePrivateKey(line)
	return key, errors.Wrapf(err, "%s", path)
}

// ReadPublicKey takes a public key's text, or the name of a file that holds it.
func ReadPublicKey(keyOrPath string) (PublicKey, error) {
	key, keyErr := parsePublicKey(strings.TrimSpace(keyOrPath))
	if keyErr == nil || strings.HasPrefix(keyOrPath, privatePrefix) {
		return key, keyErr
	}
	line, err := readLine(keyOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return PublicKey{}, errors.Wrapf(keyErr, "there is no file %s, and as a key", keyOrPath)
	}
	if err != nil {
		return PublicKey{}, err
	}
	key, err = parsePublicKey(line)
	return key, errors.Wrapf(err, "%s", keyOrPath)
}

func readLine(path string) (string, error) {
	const longerThanAnyKey = 4 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", errors.WithStack(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, longerThanAnyKey))
	if err == nil {
		data, err = text.Decode(data)
	}
	return strings.TrimSpace(string(data)), errors.Wrapf(err, "%s", path)
}
