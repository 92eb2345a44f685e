package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/source"
)

const (
	completedPods  = 5000
	completionTime = 2 * time.Second
)

// completePods offers the names of a log's latest pods. A shell has no place for an error, so it then offers none.
func completePods(from *fromFlags, namespace *string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
		defer cancel()
		// Cobra parses the flags twice before it completes a word.
		again := slices.Index(from.more, from.from)
		if again >= 0 {
			from.more = from.more[:again]
		}
		pods, _ := askLog(ctx, from, func(src *source.Source) ([]store.Pod, error) { return recentPods(ctx, src) })
		var names []string
		for _, pod := range pods {
			name := pod.Name
			if strings.Contains(typed, "/") {
				name = pod.String()
			}
			if strings.HasPrefix(name, typed) && (*namespace == "" || *namespace == pod.Namespace) {
				names = append(names, text.Safe(name))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func recentPods(ctx context.Context, src *source.Source) ([]store.Pod, error) {
	index, err := store.OpenPods(ctx, src.Log)
	if err != nil {
		return nil, err
	}
	return index.Recent(ctx, completedPods)
}
