package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/bundle"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/source"
)

const podsPerPage = 1000

type verifyFlags struct {
	from    fromFlags
	config  configFlags
	cluster clusterFlag
	head    string
	live    bool
	out     output
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:     "verify",
		Short:   "Check a log's chain, and make every decision in it again",
		Long:    "Checks the hash chain and the snapshots, recomputes every decision from the events before it, and checks that no\nmore important pod was passed over. Exits 1 at the first thing that is wrong, and says where.",
		Example: "  berth verify\n  berth verify --from incident.bundle --head 9f2c...\n  berth verify --cluster",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			collectLate()
			result, err := a.verify(cmd.Context(), &f)
			if damage := (*eventlog.Damage)(nil); errors.As(err, &damage) {
				result, err = &replay.Verification{Problem: replay.Damaged(err, damage)}, nil
			}
			if err != nil {
				return err
			}
			if f.out.json {
				err = writeJSON(a.stdout, result)
			} else {
				err = printVerification(screen.New(a.stdout), result)
			}
			if err == nil && !result.OK {
				return errNo
			}
			return err
		},
	}
	f.from.register(cmd.Flags())
	f.config.register(cmd.Flags())
	f.cluster.register(cmd.Flags())
	cmd.Flags().StringVar(&f.head, "head", "", "a frame's `hash`, noted earlier, that the chain must still hold")
	cmd.Flags().BoolVar(&f.live, "cluster", false, "also check the berth/decision annotations of the live cluster's pods")
	f.out.register(cmd)
	return cmd
}

func (a *app) verify(ctx context.Context, f *verifyFlags) (*replay.Verification, error) {
	var options replay.VerifyOptions
	var err error
	if options.Core, err = f.config.coreOptions(ctx, a); err != nil {
		return nil, err
	}
	if f.head != "" {
		head, err := eventlog.ParseHash(f.head)
		if err != nil {
			return nil, errors.Wrap(err, "--head")
		}
		options.Head = &head
	}
	// The pods are read first, so that the log is sure to reach their decisions.
	if f.live {
		if options.Anchors, err = f.anchors(ctx); err != nil {
			return nil, err
		}
	}
	src, err := f.from.openLog(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	_, options.Excerpt = src.Log.(*bundle.Bundle)
	result, err := source.Ask(ctx, src, func() (*replay.Verification, error) {
		result, err := a.verifyLog(ctx, src, options)
		if err == nil && !result.OK {
			return result, errNo // which may be retention's doing, and is then tried again
		}
		return result, err
	})
	if errors.Is(err, errNo) {
		return result, nil
	}
	return result, err
}

func (a *app) verifyLog(ctx context.Context, src *source.Source, options replay.VerifyOptions) (*replay.Verification, error) {
	// Damage that keeps the range from being read is for Verify to place.
	if span, err := src.Range(ctx); err == nil {
		bar := screen.NewProgress(a.stderr, "verifying")
		defer bar.Done()
		options.Progress = func(seq uint64) { bar.Set(seq-span.Oldest.Seq, span.Newest.Seq-span.Oldest.Seq) }
	}
	return replay.Verify(ctx, src.Log, options)
}

func (f *verifyFlags) anchors(ctx context.Context) ([]replay.Anchor, error) {
	client, err := f.cluster.client()
	if err != nil {
		return nil, err
	}
	anchors := []replay.Anchor{}
	for options := (metav1.ListOptions{Limit: podsPerPage}); ; {
		page, err := client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, options)
		if err != nil {
			return nil, errors.Wrap(err, "listing the cluster's pods")
		}
		for i := range page.Items {
			if anchor, ok := replay.AnchorOf(&page.Items[i]); ok {
				anchors = append(anchors, anchor)
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return anchors, nil
		}
	}
}
