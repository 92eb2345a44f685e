package cli

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/replay/incident"
	"github.com/berth-scheduler/berth/replay/source"
)

// explainNode answers berth explain node/NAME.
func (a *app) explainNode(cmd *cobra.Command, f *explainFlags, name string) error {
	for _, flag := range []string{"node", "selector"} {
		if cmd.Flags().Changed(flag) {
			return errors.WithHint(errors.Newf("--%s applies to a pod, and node/%s is a node", flag, name), "'berth state nodes -l SELECTOR' lists nodes by their labels")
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
