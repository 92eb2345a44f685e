package feed

import (
	"encoding/json"
	"io"
	"os"

	"github.com/cockroachdb/errors"
)

// output writes each line with one call, so that a crash can tear at most the last.
type output struct {
	*json.Encoder
	file *os.File // nil unless the output is a plain file
}

func newOutput(w io.Writer) output {
	out := output{Encoder: json.NewEncoder(w)}
	out.SetEscapeHTML(false)
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			out.file = file
		}
	}
	return out
}

// sync makes a file's lines outlast a power cut, as the cursor that follows them will.
func (o output) sync() error {
	if o.file == nil {
		return nil
	}
	return errors.Wrap(o.file.Sync(), "syncing the output")
}

// endTornLine ends a line that a crash left unfinished, which would otherwise spoil the first line of this run.
func (o output) endTornLine() error {
	if o.file == nil || !endsInMidLine(o.file.Name()) {
		return nil
	}
	_, err := o.file.WriteString("\n")
	return errors.WithStack(err)
}

// endsInMidLine opens the file anew, because a shell opens it only for writing. It is false if that is not allowed.
func endsInMidLine(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
