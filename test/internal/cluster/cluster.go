package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

// shared is what the tests of one package have in common.
var shared struct {
	// turn is held from New to the end of the test, since a scheduler sees the whole cluster.
	turn    sync.Mutex
	plane   *ControlPlane
	options Options

	building sync.Mutex
	binDir   string
	programs map[string]string
}

// Main is the TestMain of a package that uses New or Build.
func Main(m *testing.M) { MainWith(m, Options{}) }

// MainWith is Main with options for the package's shared control plane. Their Release is also the default for NewWith.
func MainWith(m *testing.M, options Options) {
	shared.options = options
	dir, err := os.MkdirTemp("", "berth-bin-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	shared.binDir, shared.programs = dir, map[string]string{}
	code := m.Run()
	if shared.plane != nil {
		if err := shared.plane.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping the control plane:", err)
			code = 1
		}
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Build returns the program that a main package such as "./cmd/berth" compiles to. It builds each once.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	requireMain(t)
	shared.building.Lock()
	defer shared.building.Unlock()
	if shared.programs[pkg] == "" {
		program, err := tools.Build(context.Background(), pkg, shared.binDir)
		if err != nil {
			t.Fatal(err)
		}
		shared.programs[pkg] = program
	}
	return shared.programs[pkg]
}

func requireMain(t testing.TB) {
	t.Helper()
	if shared.binDir == "" {
		t.Fatal("this package needs: func TestMain(m *testing.M) { cluster.Main(m) }")
	}
}

// Cluster is one test's use of a control plane. Its own methods fail the test instead of returning errors.
type Cluster struct {
	*ControlPlane

	t          testing.TB
	dir        string
	berths     []*Berth
	servers    []*Server
	logs       []*Log
	overfilled map[string]bool
	goroutines goleak.Option
}

// New returns the package's shared cluster, empty. Tests take turns, so a test and its subtests cannot both call it.
func New(t testing.TB) *Cluster {
	t.Helper()
	requireMain(t)
	shared.turn.Lock()
	t.Cleanup(shared.turn.Unlock)
	var err error
	if shared.plane == nil {
		shared.plane, err = Start(t.Context(), shared.options)
	} else {
		err = shared.plane.Wipe(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return begin(t, shared.plane)
}

// NewWith returns a cluster that only this test uses, for one that needs another release or other flags on the API server.
func NewWith(t testing.TB, options Options) *Cluster {
	t.Helper()
	requireMain(t)
	options.Release = cmp.Or(options.Release, shared.options.Release)
	plane, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := plane.Stop(); err != nil {
			t.Error(err)
		}
	})
	return begin(t, plane)
}

func begin(t testing.TB, plane *ControlPlane) *Cluster {
	// Not t.TempDir: a unix socket's path must be short, and that one holds the test's name.
	dir, err := os.MkdirTemp("", "berth-test-")
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{ControlPlane: plane, t: t, dir: dir, overfilled: map[string]bool{}, goroutines: goleak.IgnoreCurrent()}
	t.Cleanup(c.finish)
	return c
}

// TempDir returns a new folder that lasts until the checks at the end of the test have run.
func (c *Cluster) TempDir() string {
	c.t.Helper()
	dir, err := os.MkdirTemp(c.dir, "")
	c.must(err)
	return dir
}

// WriteFile puts content in a new file with the given base name, and returns its path.
func (c *Cluster) WriteFile(name, content string) string {
	c.t.Helper()
	path := filepath.Join(c.TempDir(), name)
	c.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// FreeAddr returns a loopback address for a server of the test.
func (c *Cluster) FreeAddr() string {
	c.t.Helper()
	addr, err := process.FreeAddr()
	c.must(err)
	return addr
}

// Create is CreateObjects.
func (c *Cluster) Create(objects ...runtime.Object) {
	c.t.Helper()
	c.must(c.CreateObjects(c.t.Context(), objects...))
}

// CreateYAML creates the objects of a multi-document manifest.
func (c *Cluster) CreateYAML(manifests string) {
	c.t.Helper()
	objects, err := Decode(manifests)
	c.must(err)
	c.Create(objects...)
}

// Delete removes objects at once, by kind and name, as if their kubelet and controllers had finished with them.
func (c *Cluster) Delete(objects ...runtime.Object) {
	c.t.Helper()
	for _, typed := range objects {
		object, err := Unstructured(typed)
		c.must(err)
		// The live object may have finalizers that the caller's copy lacks.
		object.SetFinalizers([]string{"unknown"})
		c.must(c.remove(c.t.Context(), object))
	}
}

// Kubectl runs kubectl as the admin, and returns what it prints.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	output, err := process.Output(c.t.Context(), c.find("kubectl"),
		append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", filepath.Join(c.Dir, "kubectl-cache")}, args...)...)
	c.must(err)
	return output
}

func (c *Cluster) find(program string) string {
	c.t.Helper()
	path, err := tools.FindOfRelease(c.t.Context(), program, c.Release)
	c.must(err)
	return path
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
