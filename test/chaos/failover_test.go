package chaos

import (
	"io"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// pair is two replicas with a short lease, on three NATS servers.
type pair struct {
	*load
	nats     *cluster.NATS
	replicas [2]*cluster.Berth
}

func startPair(t *testing.T) *pair {
	c := cluster.New(t)
	return startPairOn(t, c, c.StartNATS(3, ""))
}

func startPairOn(t *testing.T, c *cluster.Cluster, nats *cluster.NATS) *pair {
	p := &pair{nats: nats}
	for i := range p.replicas {
		p.replicas[i] = c.StartBerth(cluster.BerthOptions{
			NATSURL: p.nats.URL(), Config: throttled + "leaderElection: {leaderElect: true, leaseDuration: 3s, renewDeadline: 2s, retryPeriod: 250ms}",
		})
	}
	p.load = startLoad(t, c)
	return p
}

var leading = regexp.MustCompile(`(?m)^leader_election_master_status\{.*\} 1$`)

// roles waits until both are ready, and just one leads.
func (p *pair) roles() (leader, standby *cluster.Berth) {
	p.t.Helper()
	p.cluster.Eventually(func() error {
		leader, standby = nil, nil
		for _, b := range p.replicas {
			if _, err := get(p.t, b, "/readyz"); err != nil {
				return err
			}
			if metrics, _ := get(p.t, b, "/metrics"); leading.MatchString(metrics) {
				leader = b
			} else {
				standby = b
			}
		}
		if leader == nil || standby == nil {
			return errors.New("both replicas lead, or neither")
		}
		return nil
	})
	return leader, standby
}

func get(t *testing.T, b *cluster.Berth, path string) (string, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+b.Addr+path, http.NoBody)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", errors.Newf("%s: %s: %s", request.URL, response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

func TestKillsOfTheLeader(t *testing.T) {
	p, dice := startPair(t), rand.New(rand.NewPCG(3, 0))
	for range rounds(2, 100) {
		leader, _ := p.roles()
		p.advance(1 + dice.IntN(2*backlog))
		leader.Kill()
		p.lap()
		leader.Start()
	}
	p.audit(p.replicas[0].Log)
}

func TestALeaderStoppedPastItsLease(t *testing.T) {
	p := startPair(t)
	for range rounds(1, 10) {
		leader, _ := p.roles()
		p.lap()
		leader.Signal(syscall.SIGSTOP)
		p.lap()
		leader.Signal(syscall.SIGCONT)
		p.roles()
	}
	p.lap()
	p.audit(p.replicas[0].Log)
}

func TestEachNATSServerKilledInTurn(t *testing.T) {
	p := startPair(t)
	for range rounds(1, 5) {
		for _, server := range p.nats.Servers {
			p.lap()
			server.Kill()
			p.lap()
			server.Start()
		}
	}
	p.roles()
	p.audit(p.replicas[0].Log)
}
