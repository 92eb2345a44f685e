// Package cluster runs tests against a real kube-apiserver and etcd on loopback. It never touches an existing cluster.
//
// A ControlPlane serves any program. A Cluster is one test's turn on its package's control plane: it starts empty,
// and when the test ends it stops what the test started and checks the invariants, so that no test can forget them.
//
//	func TestMain(m *testing.M) { cluster.Main(m) }
//
//	func TestBinds(t *testing.T) {
//		c := cluster.New(t)
//		c.Create(cluster.Node("a", "4", "8Gi"), cluster.Pod("p", "1", "1Gi"))
//		c.StartBerth(cluster.BerthOptions{})
//		c.WaitBound("p")
//	}
//
// The package drives Berth from outside, as a process, and imports none of its code.
package cluster
