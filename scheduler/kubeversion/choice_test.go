package kubeversion

import (
	"testing"

	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestOfServer(t *testing.T) {
	for _, tc := range []struct {
		info           version.Info
		release, found string
	}{
		{info: version.Info{Major: "1", Minor: "34+", GitVersion: "v1.34.1-eks-113cf36"}, release: "1.34", found: "1.34"},
		{info: version.Info{GitVersion: "v1.35.2-gke.100"}, release: "1.35", found: "1.35"},
		{info: version.Info{Major: "1", Minor: "36", GitVersion: "v0.0.0-master+$Format:%H$"}, release: "1.36", found: "1.36"},
		{info: version.Info{Major: "1", Minor: "37", EmulationMajor: "1", EmulationMinor: "35"}, release: "1.35", found: "1.35"},
		{info: version.Info{Major: "1", Minor: "38", EmulationMajor: "1", EmulationMinor: "37"}, release: "1.37", found: "1.37"},
		{info: version.Info{Major: "1", Minor: "100"}, release: "1.37", found: "1.100"},
		{info: version.Info{Major: "1", Minor: "9"}, release: "1.34", found: "1.9"},
		{info: version.Info{GitVersion: "unknown"}},
	} {
		got, err := OfServer(t.Context(), &fakediscovery.FakeDiscovery{Fake: &clienttesting.Fake{}, FakedServerVersion: &tc.info})
		if got.Release != tc.release || got.Found != tc.found || got.OutOfRange() != (tc.release != tc.found) || (err != nil) != (tc.release == "") {
			t.Errorf("%#v: got %+v, %v", tc.info, got, err)
		}
	}
}
