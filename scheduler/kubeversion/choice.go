package kubeversion

import (
	"context"
	"fmt"
	"strings"

	"github.com/cockroachdb/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/scheduler/config"
)

// Source says what settled the release.
type Source string

// The sources.
const (
	SourceFlag      Source = "flag"
	SourceAPIServer Source = "api-server"
	SourceLog       Source = "log"
	SourceNodes     Source = "nodes"
	SourceDefault   Source = "default"
)

// Annotation names a release on each Node that berth state writes, because those have no kubelet versions.
const Annotation = "berth/kubernetes"

// Choice is a release whose rules apply, and why.
type Choice struct {
	Release string `json:"release"`
	Source  Source `json:"source"`
	Reason  string `json:"reason"`
	// Found is the release of the API server or the nodes. It differs from Release if this program lacks its rules.
	Found string `json:"found,omitempty"`
}

// OutOfRange reports whether Release only stands in for one that this program lacks.
func (c Choice) OutOfRange() bool { return c.Found != "" && c.Found != c.Release }

// Warning says what OutOfRange means for the user.
func (c Choice) Warning() string {
	return fmt.Sprintf("Kubernetes %s is outside the range that this Berth follows, %s to %s, so the rules of %s apply, and its answers may differ from kube-scheduler's",
		c.Found, config.OldestRelease(), config.NewestRelease(), c.Release)
}

// Asked is the choice of a user who named the release.
func Asked(release string) Choice {
	return Choice{Release: release, Source: SourceFlag, Reason: "--kubernetes asks for it"}
}

// Newest is the choice where nothing says which release applies.
func Newest() Choice {
	return Choice{Release: config.NewestRelease(), Source: SourceDefault, Reason: "it is the newest, and nothing names another"}
}

// OfLog is the choice for a part of a log that has these releases, in the order in which they first came.
func OfLog(releases ...string) Choice {
	last := len(releases) - 1
	c := Choice{Release: releases[last], Source: SourceLog, Reason: "the log names it"}
	if last > 0 {
		c.Reason += ", and " + strings.Join(releases[:last], " and ") + " for other Epochs"
	}
	return c
}

// OfServer asks the API server for its release. One that emulates an older release counts as that.
func OfServer(ctx context.Context, client discovery.DiscoveryInterface) (Choice, error) {
	info, err := discovery.ToDiscoveryInterfaceWithContext(client).ServerVersionWithContext(ctx)
	if err != nil {
		return Choice{}, errors.Wrap(err, "asking the API server for its version")
	}
	// Some builds leave Major and Minor empty, and some have a GitVersion of 0.0.0.
	built, err := version.ParseMajorMinor(info.Major + "." + info.Minor)
	if err != nil {
		built, err = version.ParseMajorMinor(info.GitVersion)
	}
	if err != nil {
		return Choice{}, errors.Wrap(err, "reading the API server's version")
	}
	emulated, err := version.ParseMajorMinor(info.EmulationMajor + "." + info.EmulationMinor)
	if err == nil && !emulated.EqualTo(built) {
		return nearest(emulated, SourceAPIServer, fmt.Sprintf("the API server is %s and emulates %s", built, emulated)), nil
	}
	return nearest(built, SourceAPIServer, "the API server is "+built.String()), nil
}

// OfNodes takes the release of the newest kubelet among the objects, or else the newest release.
// A kubelet may lag behind the control plane but is never ahead of it, so the newest is the closest.
// An Annotation is no guess, and wins over the kubelets.
func OfNodes(objects []eventlog.Object) Choice {
	var newest *version.Version
	var name string
	for _, object := range objects {
		node, ok := object.(*corev1.Node)
		if !ok {
			continue
		}
		noted, err := version.ParseMajorMinor(node.Annotations[Annotation])
		if err == nil {
			return nearest(noted, SourceNodes, fmt.Sprintf("the annotation %s of the node %s is %s", Annotation, node.Name, noted))
		}
		kubelet, err := version.ParseMajorMinor(node.Status.NodeInfo.KubeletVersion)
		if err == nil && (newest == nil || kubelet.GreaterThan(newest)) {
			newest = kubelet
			name = node.Name
		}
	}
	if newest == nil {
		return Newest()
	}
	return nearest(newest, SourceNodes, fmt.Sprintf("the newest kubelet, on the node %s, is %s", name, newest))
}

func nearest(found *version.Version, source Source, reason string) Choice {
	return Choice{Release: config.NearestRelease(found), Source: source, Reason: reason, Found: found.String()}
}
