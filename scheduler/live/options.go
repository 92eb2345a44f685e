package live

import (
	"crypto/tls"
	"log/slog"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth-scheduler/berth/eventlog/stream"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Options are what Run needs. Storage.Dir and one of Cluster and Client are required.
type Options struct {
	// Cluster is where Run makes its clients from, with Config's clientConnection.
	// Bindings, Events and the lease each get a rate limit of their own.
	Cluster *rest.Config
	// Client, if set, is used as it is: for everything, or, beside Cluster, for all but Events, the lease and token reviews.
	Client kubernetes.Interface
	// Informers, if set, are used in the place of Berth's own watches. They must cover
	// all namespaces with no selector. Run starts those that it needs, and changes no object.
	Informers informers.SharedInformerFactory

	// Registry is the plugins; the zero value is the stock set.
	Registry scheduler.Registry
	// Config comes from config.Load with the Registry's Catalog. The default is config.Default.
	// Run follows the API server's release, unless config.Source.Kubernetes named one.
	Config *config.Config
	// Shadow records the cluster and judges another scheduler's bindings. It writes nothing to the cluster.
	Shadow bool

	Storage   stream.Options
	Retention store.Retention
	// NamespaceLimit is the bytes that one namespace's objects may write to the log in an hour.
	// The default is a thirty-second of the size that the log is kept within, from 8 to 256 MiB.
	NamespaceLimit int64
	Serving        Serving
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Serving says where health, metrics and profiles are served. The zero value serves nothing.
// Wherever TLS is served, all but the health routes need a token that the API server accepts and authorises.
type Serving struct {
	// Address is a host and port. It serves plain HTTP only on loopback.
	Address string
	// SecureAddress is a host and port that always serves TLS.
	SecureAddress string
	// CertFile and KeyFile are PEM files, read again for each connection. Without
	// them the certificate is self-signed. With them and no SecureAddress, Address serves TLS on loopback too.
	CertFile, KeyFile string
	// MinVersion, CipherSuites and CurvePreferences are as in tls.Config.
	MinVersion       uint16
	CipherSuites     []uint16
	CurvePreferences []tls.CurveID
}
