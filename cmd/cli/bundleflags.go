package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/berth-scheduler/berth/cmd/internal/render"
	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/durable"
	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/projector/store"
	"github.com/berth-scheduler/berth/replay/coverage"
	"github.com/berth-scheduler/berth/replay/source"
)

// bundleFlags are the flags of a command that writes a bundle.
type bundleFlags struct {
	path  string
	force bool
	out   output
	// Coverage is that of an export's range.
	Coverage *coverage.Coverage
}

type bundleReport struct {
	File     string             `json:"file"`
	Bytes    int64              `json:"bytes"`
	After    uint64             `json:"after"` // the event at which its starting state stands
	Last     uint64             `json:"last"`
	Events   uint64             `json:"events"`
	Head     eventlog.Hash      `json:"head"`
	Coverage *coverage.Coverage `json:"coverage,omitempty"`
}

func (f *bundleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "to", "", "write the bundle to this `file`, or to standard output for - (required)")
	cmd.Flags().BoolVar(&f.force, "force", false, "replace the file if it exists")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	f.out.register(cmd)
}

// write writes the bundle and reports on it. Retention may force it to start again, so it asks stretch for the events each time.
func (f *bundleFlags) write(ctx context.Context, a *app, from *fromFlags, stretch func(*source.Source) (first, last uint64, err error)) error {
	src, err := from.openLog(ctx)
	if err != nil {
		return err
	}
	defer src.Close()

	report := bundleReport{File: f.path}
	export := func(out io.Writer) error {
		first, last, err := stretch(src)
		if err != nil {
			return err
		}
		counted := &countingWriter{Writer: out}
		start, end, err := store.Export(ctx, src.Log, counted, first, last)
		report = bundleReport{File: f.path, Bytes: counted.bytes, After: start.Seq, Last: end.Seq, Events: end.Seq - start.Seq, Head: end.Hash}
		return err
	}
	write := f.toFile
	summary := a.stdout
	target := text.Safe(f.path)
	if f.path == "-" {
		write = a.toStdout
		summary = a.stderr
		target = "standard output"
	}
	if err := write(ctx, src, export); err != nil {
		return err
	}
	report.Coverage = f.Coverage
	if f.out.json {
		return writeJSON(summary, report)
	}
	fmt.Fprintf(summary, "Wrote %d events, up to event %d, to %s (%s).\nHead: %s\n",
		report.Events, report.Last, target, render.ByteSize(report.Bytes), report.Head)
	return render.Coverage(summary, f.Coverage)
}

func (f *bundleFlags) toFile(ctx context.Context, src *source.Source, export func(io.Writer) error) error {
	if err := f.checkPath(); err != nil {
		return err
	}
	return src.Read(ctx, func() error {
		return durable.WriteFile(f.path, func(file *os.File) error { return export(file) })
	})
}

// toStdout asks retention to wait, since it cannot start again once a byte has gone out. It keeps
// the first bytes back, in case a removal was already under way when it asked.
func (a *app) toStdout(ctx context.Context, src *source.Source, export func(io.Writer) error) error {
	if file, ok := a.stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return errors.WithHint(errors.New("a bundle is not written to a terminal"), "Redirect the output, and run kubectl exec without -t.")
	}
	const keptBack = 4 << 20
	sent := &countingWriter{Writer: a.stdout}
	return src.ReadHeld(ctx, source.WholeRead, func() error {
		if sent.bytes > 0 {
			return source.ErrOvertaken
		}
		buffered := bufio.NewWriterSize(sent, keptBack)
		if err := export(buffered); err != nil {
			return err
		}
		return errors.WithStack(buffered.Flush())
	})
}

func (f *bundleFlags) checkPath() error {
	info, err := os.Lstat(f.path)
	switch {
	case f.path == "":
		return errors.New("--to names no file")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return errors.WithStack(err)
	case !info.Mode().IsRegular():
		return errors.WithHint(errors.Newf("%s is not a plain file", f.path), "Give --to a file's name, or - for standard output.")
	case !f.force:
		return errors.WithHint(errors.Newf("%s exists", f.path), "Give --force to replace it.")
	}
	return nil
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.bytes += int64(n)
	return n, errors.WithStack(err)
}
