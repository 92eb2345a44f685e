package cluster

import (
	"fmt"
	"strings"
)

// NATS is a set of external NATS servers with JetStream, each a process.
type NATS struct {
	Servers []*Server
	// Addrs are the addresses for clients, in the order of Servers.
	Addrs []string
	// StoreDirs are the servers' folders, in the same order.
	StoreDirs []string

	monitors []string
}

// URL lists every server, as --nats-url and --from take it.
func (n *NATS) URL() string { return "nats://" + strings.Join(n.Addrs, ",nats://") }

// MonitorURL lists every server, as --nats-monitor-url takes it.
func (n *NATS) MonitorURL() string { return "http://" + strings.Join(n.monitors, ",http://") }

// StartNATS starts one server or a cluster of them, syncing every write, and waits until JetStream is ready.
// The extra text is added to each server's configuration file.
func (c *Cluster) StartNATS(count int, extra string) *NATS {
	c.t.Helper()
	return c.StartNATSWith(count, "sync_interval: always", extra)
}

// StartNATSWith is StartNATS with other settings in the jetstream block.
func (c *Cluster) StartNATSWith(count int, jetstream, extra string) *NATS {
	c.t.Helper()
	routes := make([]string, count)
	for i := range routes {
		routes[i] = c.FreeAddr()
	}
	nats := &NATS{}
	for i, route := range routes {
		addr, monitor, store := c.FreeAddr(), c.FreeAddr(), c.TempDir()
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\nhttp: %q\njetstream {store_dir: %q, %s}\n%s\n",
			i, addr, monitor, store, jetstream, extra)
		if count > 1 {
			config += fmt.Sprintf("cluster {name: berth, listen: %q, routes: [\"nats://%s\"]}\n", route, strings.Join(routes, `", "nats://`))
		}
		server := c.newServer("http://"+monitor+"/healthz", Build(c.t, "./test/internal/natsserver"),
			[]string{"--config", c.WriteFile("nats.conf", config)})
		server.Launch()
		nats.Servers, nats.Addrs = append(nats.Servers, server), append(nats.Addrs, addr)
		nats.StoreDirs, nats.monitors = append(nats.StoreDirs, store), append(nats.monitors, monitor)
	}
	nats.WaitReady()
	return nats
}

// WaitReady waits until every server is current with a leader of each stream. After a restart of all the servers, each
// stream holds an election of its own, which may need several rounds.
func (n *NATS) WaitReady() {
	for _, server := range n.Servers {
		server.WaitURL(server.health)
	}
}
