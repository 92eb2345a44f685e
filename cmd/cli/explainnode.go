package cli

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/explain"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/source"
)

// errPodFlag marks the error for a flag that makes no sense for a node.
var errPodFlag = errors.New("the flag applies to a pod")

// explainNodeOrPod answers for a target such as no/NAME, which can also be a pod: no, node and nodes are valid namespaces.
func (a *app) explainNodeOrPod(cmd *cobra.Command, f *explainFlags, name string) error {
	// Manifests on standard input may have to be read twice.
	var consumed bytes.Buffer
	asNode := *a
	asNode.stdin = io.TeeReader(a.stdin, &consumed)
	nodeErr := asNode.explainNode(cmd, f, name)
	if !errors.IsAny(nodeErr, explain.ErrNotFound, errPodFlag) {
		return nodeErr
	}
	asPod := *a
	asPod.stdin = io.MultiReader(&consumed, a.stdin)
	story, release, err := asPod.story(cmd.Context(), f)
	if errors.Is(err, explain.ErrNotFound) {
		return nodeErr
	}
	if err != nil {
		return err
	}
	return a.printStory(f, story, release)
}

// explainNode answers berth explain node/NAME.
func (a *app) explainNode(cmd *cobra.Command, f *explainFlags, name string) error {
	for _, flag := range []string{"node", "selector"} {
		if cmd.Flags().Changed(flag) {
			err := errors.Mark(errors.Newf("--%s applies to a pod, and node/%s is a node", flag, name), errPodFlag)
			return errors.WithHint(err, "'berth state nodes -l SELECTOR' lists nodes by their labels")
		}
	}
	request := incident.NodeRequest{Name: name, At: f.cluster.at.text, Now: time.Now(), Shell: a.shellOf(cmd)}
	story, err := a.nodeStory(cmd.Context(), &f.cluster, request, f.all)
	if err != nil {
		return err
	}
	if f.out.json {
		return writeJSON(a.stdout, story)
	}
	return errors.Join(render.NodeStory(a.stdout, story, f.all), render.Coverage(a.stdout, story.Coverage))
}

func (a *app) nodeStory(ctx context.Context, f *clusterAtFlags, request incident.NodeRequest, wholeLog bool) (*incident.NodeStory, error) {
	src, err := f.from.open(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	if src.Kind != source.KindLog {
		cluster, err := f.open(ctx, a)
		if err != nil {
			return nil, err
		}
		return incident.DescribeNode(ctx, cluster.Scratch, request)
	}
	request.Core, err = f.config.coreOptions(ctx, a)
	if err != nil {
		return nil, err
	}
	return source.Ask(ctx, src, func() (*incident.NodeStory, error) {
		if wholeLog {
			return incident.ExplainNode(ctx, src, request)
		}
		return incident.ExplainNodeRecently(ctx, src, request, incident.RecentEvents)
	})
}
