package cli

import (
	"context"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/cmd/internal/screen"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/archive"
	"github.com/berth-scheduler/berth/replay"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
)

type verifyFlags struct {
	from       fromFlags
	config     configFlags
	kubeconfig kubeconfigFlag
	seals      sealCheckFlags
	head       *string // nil unless it was given, so that an empty shell variable is an error and no pass
	live       bool
	out        output
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that a log is intact, and make every decision in it again",
		Long: `Verify checks the log's hash chain and its snapshots, recomputes every decision from the events before it, and
checks that no pod of higher priority was passed over. It exits 1 at the first thing that is wrong, and says where.
It exits 2 if retention has removed the frame that --head names.

With --key it first checks an archive's seals. It fails on one that is missing, late, forked or hidden, and says how
much of the log is unsealed.`,
		Example: `  berth verify
  berth verify --from incident.bundle --head 9f2c...
  berth verify --cluster
  berth verify --from s3://audit/prod --from /var/lib/berth/data --key seal.key.pub`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			core, err := f.config.coreOptions(cmd.Context(), a)
			if err != nil {
				return err
			}
			result, err := a.verify(cmd.Context(), &f, core)
			var damage *eventlog.Damage
			if errors.As(err, &damage) {
				result = &replay.Verification{Problem: replay.Damaged(err, damage)}
				err = nil
			}
			if err != nil {
				return err
			}
			restsOn := basis{Kubernetes: a.releaseOfLog(core, result.Releases...)}
			if f.out.json {
				err = writeJSON(a.stdout, struct {
					*replay.Verification
					basis
					Seals *archive.Report `json:"seals,omitempty"`
				}{Verification: result, basis: restsOn, Seals: f.seals.report})
			} else {
				err = errors.Join(render.Verification(a.stdout, result), render.Seals(a.stdout, f.seals.report), restsOn.print(a.stdout))
			}
			if err == nil && result.ExpiredHead != "" {
				return errors.WithHint(errors.New(result.ExpiredHead),
					"Check the head against an archive that still has it. Note heads as EVENT:HASH, and more often than retention removes them.")
			}
			if err == nil && !result.OK {
				return errNo
			}
			return err
		},
	}
	f.from.register(cmd.Flags())
	f.config.register(cmd.Flags())
	f.kubeconfig.register(cmd.Flags())
	f.seals.register(cmd.Flags())
	cmd.Flags().Func("head", "also check that the log still holds this `head`, a HASH or EVENT:HASH that an earlier status, verify or export printed", func(head string) error {
		f.head = &head
		return nil
	})
	cmd.Flags().BoolVar(&f.live, "cluster", false, "also check the berth/decision annotations on the live cluster's pods against the log")
	f.out.register(cmd)
	return cmd
}

func (a *app) verify(ctx context.Context, f *verifyFlags, core scheduler.Options) (_ *replay.Verification, err error) {
	options := replay.VerifyOptions{Core: core}
	if f.head != nil {
		head, event, err := replay.ParseHead(*f.head)
		if err != nil {
			return nil, errors.Wrap(err, "--head")
		}
		options.Head = &head
		options.HeadEvent = event
	}
	// The pods are read first, so that the log is sure to reach their decisions.
	if f.live {
		options.Anchors, err = f.anchors(ctx)
		if err != nil {
			return nil, err
		}
	}
	src, err := f.from.openLog(ctx)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	if err := f.seals.check(ctx, src); err != nil {
		return nil, err
	}
	problem := f.seals.problem()
	if problem != nil {
		return &replay.Verification{Problem: problem}, nil
	}
	options.Excerpt = src.Excerpt()
	result, err := source.Ask(ctx, src, func() (*replay.Verification, error) {
		result, err := a.verifyLog(ctx, src, options)
		if err == nil && result.Problem != nil {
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
	client, err := f.kubeconfig.client()
	if err != nil {
		return nil, err
	}
	anchors := []replay.Anchor{}
	pods := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods(corev1.NamespaceAll).List(ctx, options)
	})
	pods.PageBufferSize = 1 // whole pods are large, and only their annotations are kept
	err = pods.EachListItem(ctx, metav1.ListOptions{}, func(pod runtime.Object) error {
		if anchor, ok := replay.AnchorOf(pod.(*corev1.Pod)); ok {
			anchors = append(anchors, anchor)
		}
		return nil
	})
	return anchors, errors.Wrap(err, "listing the cluster's pods")
}
