package config

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/berth-scheduler/berth/eventlog"
)

// roundTrips checks both ways out of a Config: the Epoch's form and the printed one.
func roundTrips(t *testing.T, c *Config) {
	t.Helper()
	ignoreWarnings := cmpopts.IgnoreFields(Config{}, "Warnings", "Pinned")
	printed, err := yaml.JSONToYAML(c.Effective())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c, load(t, Source{File: write(t, string(printed)), Kubernetes: c.Release, FeatureGates: c.ChangedGates()}), ignoreWarnings, cmpopts.EquateEmpty())

	// A program with another default set reads the same configuration.
	decoded, err := Decode(&eventlog.Epoch{Release: c.Release, Config: c.Encode()}, Catalog{}.Without(nodePorts).With(Plugin{Name: "Later", Points: PointFilter, Default: true}))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, string(c.Encode()), string(decoded.Encode()))
	want := *c
	want.Extenders = withoutCredentials(c.Extenders)
	equal(t, &want, decoded, ignoreWarnings, cmpopts.EquateEmpty())
}

func TestEncodeLeavesOutCredentials(t *testing.T) {
	secret := base64.StdEncoding.EncodeToString([]byte("a private key"))
	c := load(t, Source{File: write(t, header+strings.ReplaceAll(`extenders:
- urlPrefix: https://SECRET:SECRET@localhost/x?token=SECRET#SECRET
  filterVerb: filter
  tlsConfig: {keyData: SECRET, certData: SECRET, caData: SECRET}
- urlPrefix: "admin:SECRET@localhost"
`, "SECRET", secret))})
	if encoded := c.Encode(); bytes.Contains(encoded, []byte(secret)) || !bytes.Contains(encoded, []byte(`"https://localhost/x"`)) {
		t.Errorf("got %s", encoded)
	}
	equal(t, "a private key", string(c.Extenders[0].TLSConfig.KeyData))
	roundTrips(t, c)
}

func TestDecodeNamesAMissingPlugin(t *testing.T) {
	custom := Catalog{}.With(Plugin{Name: "Mine", Points: PointFilter, Default: true})
	c, err := Load(Source{File: write(t, header+withArgs("Mine", "{a: '<'}"))}, custom)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(&eventlog.Epoch{Config: c.Encode()}, custom)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c, decoded)
	if _, err := Decode(&eventlog.Epoch{Config: c.Encode()}, Catalog{}); err == nil || !strings.Contains(err.Error(), "custom build") || !strings.Contains(err.Error(), "Mine") {
		t.Errorf("got %v", err)
	}
}

func FuzzReaders(f *testing.F) {
	f.Add(read(f, "testdata/full.yaml"))
	f.Add(read(f, "testdata/policy.json"))
	f.Add(string(Default(Catalog{}).Encode()))
	f.Add(header + withArgs(nodeConditions, "{ready: false}"))
	f.Add(`{"kind": "Policy", "metadata": "\ud83d\ude00"}`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, src := range []Source{{File: write(t, content)}, fromConfigMap(content)} {
			if c, err := Load(src, Catalog{}); err == nil {
				roundTrips(t, c)
			}
		}
		if c, err := Decode(&eventlog.Epoch{Config: []byte(content)}, Catalog{}); err == nil {
			roundTrips(t, c)
		}
	})
}
