package live

import (
	"context"
	"crypto/tls"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/scheduler/live/certificate"
	"github.com/berth-scheduler/berth/scheduler/live/internal/metrics"
	"github.com/berth-scheduler/berth/scheduler/live/internal/serve"
)

type listener struct {
	address string
	secure  bool
}

func (s *Serving) listeners() (all []listener) {
	if s.Address != "" {
		needsTheCertificate := s.CertFile != "" && s.SecureAddress == ""
		all = append(all, listener{address: s.Address, secure: needsTheCertificate || !serve.Loopback(s.Address)})
	}
	if s.SecureAddress != "" {
		all = append(all, listener{address: s.SecureAddress, secure: true})
	}
	return all
}

// listen returns the servers that it started, even if it then failed.
func (r *replica) listen(ctx context.Context) (servers []*serve.Server, err error) {
	routes := r.routes()
	for _, l := range r.options.Serving.listeners() {
		var secure *tls.Config
		if l.secure {
			secure = r.secure
		}
		server, err := serve.Listen(ctx, l.address, secure, routes, r.logger)
		if err != nil {
			return servers, err
		}
		r.logger.Info("serving health and metrics", "url", server.URL())
		servers = append(servers, server)
	}
	return servers, nil
}

func closeAll(servers []*serve.Server) {
	for _, server := range servers {
		server.Close()
	}
}

func (s *Serving) tls() (*tls.Config, error) {
	var certificates certificate.Source
	var err error
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		err = errors.WithHint(errors.New("a serving certificate needs both its files"), "give --tls-cert-file and --tls-private-key-file, or neither")
	case s.CertFile != "":
		certificates, err = certificate.FromFiles(s.CertFile, s.KeyFile)
	default:
		certificates = certificate.SelfSigned()
	}
	return &tls.Config{
		GetCertificate:   certificates,
		MinVersion:       max(s.MinVersion, tls.VersionTLS12),
		CipherSuites:     s.CipherSuites,
		CurvePreferences: s.CurvePreferences,
	}, err
}

func (r *replica) routes() *serve.Routes {
	c := r.options.Config
	return &serve.Routes{
		Live:  []serve.Check{{Name: "storage", Run: r.storageHealth}, {Name: "writer", Run: r.writerHealth}},
		Ready: r.readyChecks(),

		Metrics: r.metrics.Handler(), Resources: metrics.Resources(r.unfinishedPods, c.Gates.PodLevelResources), Profiling: c.EnableProfiling,
		Reviewer: serve.NewReviewer(r.clients.queries, r.logger),
		Aborted:  func(route string) { r.metrics.Aborted.WithLabelValues(route).Inc() },
	}
}
