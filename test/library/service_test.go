package library

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

// service is an extender. It is closed before the harness verifies the log, which must not need it.
type service struct {
	*http.ServeMux
	t   *testing.T
	url string
}

func newService(t *testing.T) *service {
	mux := http.NewServeMux()
	server := httptest.NewUnstartedServer(mux)
	server.Config.BaseContext = func(net.Listener) context.Context { return t.Context() }
	server.Start()
	t.Cleanup(server.Close)
	return &service{mux, t, server.URL}
}

func serve[Args, Reply any](s *service, verb string, answer func(context.Context, Args) Reply) {
	s.HandleFunc("POST /"+verb, func(w http.ResponseWriter, r *http.Request) {
		var args Args
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // Berth has stopped
		}
		if err := json.Unmarshal(body, &args); err != nil {
			s.t.Errorf("%s: %v", verb, err)
		}
		_ = json.NewEncoder(w).Encode(answer(r.Context(), args))
	})
}

// startBerth takes the extenders of a configuration, with URL for the service's.
func (s *service) startBerth(c *cluster.Cluster, extenders string) *cluster.Berth {
	return c.StartBerth(cluster.BerthOptions{Config: "extenders:" + strings.ReplaceAll(extenders, "URL", s.url)})
}

// refusing approves all nodes but these, in the form in which it was asked.
func refusing(args extenderv1.ExtenderArgs, refused ...string) extenderv1.ExtenderFilterResult {
	result := extenderv1.ExtenderFilterResult{FailedNodes: extenderv1.FailedNodesMap{}, Nodes: args.Nodes}
	for _, name := range refused {
		result.FailedNodes[name] = "node(s) were out of favour"
	}
	if args.NodeNames != nil {
		result.NodeNames = new(slices.DeleteFunc(*args.NodeNames, func(name string) bool { return slices.Contains(refused, name) }))
	} else {
		result.Nodes.Items = slices.DeleteFunc(args.Nodes.Items, func(n corev1.Node) bool { return slices.Contains(refused, n.Name) })
	}
	return result
}

func preferring(node string) func(context.Context, extenderv1.ExtenderArgs) extenderv1.HostPriorityList {
	return func(context.Context, extenderv1.ExtenderArgs) extenderv1.HostPriorityList {
		return extenderv1.HostPriorityList{{Host: node, Score: extenderv1.MaxExtenderPriority}}
	}
}
