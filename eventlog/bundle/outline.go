package bundle

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/eventlog"
)

// outline is what the two ends of a bundle say, unchecked: its positions, and the blobs before and after its frames.
// It lets a folder of bundles open without reading their frames.
type outline struct {
	start, end eventlog.Position
	bytes      int64 // from the first frame's record to the end of the last
	blobs      map[string]extent
}

// record is one record's kind and content.
type record struct {
	kind byte
	extent
}

func (r record) begin() int64 { return r.offset - prefixSize }

func (r record) end() int64 { return r.offset + r.size + crc32.Size }

var errNoOutline = errors.New("its first or last records cannot be read")

func readOutline(path string) (outline, error) {
	file, err := os.Open(path)
	if err != nil {
		return outline{}, errors.WithStack(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return outline{}, errors.WithStack(err)
	}
	o, err := outlineOf(file, info.Size())
	if err == nil {
		return o, nil
	}
	// A full reading says better what is wrong.
	if _, readErr := Read(file, info.Size()); readErr != nil {
		err = readErr
	}
	return outline{}, errors.Wrapf(err, "%s", path)
}

func outlineOf(in io.ReaderAt, size int64) (outline, error) {
	header, err := readExtent(in, extent{size: int64(len(magic)) + 1})
	if err != nil || string(header) != magic+string(rune(version)) {
		return outline{}, errNoOutline
	}
	leading, framesBegin, err := leadingRecords(in, int64(len(header)), size)
	if err != nil {
		return outline{}, err
	}
	trailing, framesEnd, err := trailingRecords(in, framesBegin, size)
	if err != nil {
		return outline{}, err
	}
	records := slices.Concat(leading, trailing)
	if len(records) == 0 || records[0].kind != kindStart || records[len(records)-1].kind != kindEnd {
		return outline{}, errNoOutline
	}
	o := outline{bytes: framesEnd - framesBegin, blobs: map[string]extent{}}
	var content []byte
	for _, r := range records {
		if r.kind == kindBlob {
			o.blobs[string(content)] = r.extent
			continue
		}
		content, err = readExtent(in, r.extent)
		if err == nil && r.kind == kindStart {
			err = decodePosition(content, &o.start)
		}
		if err == nil && r.kind == kindEnd {
			err = decodePosition(content, &o.end)
		}
		if err != nil {
			return outline{}, err
		}
	}
	return o, nil
}

// leadingRecords returns the records from an offset up to the first frame, and where they end.
func leadingRecords(in io.ReaderAt, offset, size int64) ([]record, int64, error) {
	var records []record
	for offset < size {
		prefix, err := readExtent(in, extent{offset: offset, size: prefixSize})
		if err != nil {
			return nil, 0, err
		}
		r := recordAt(prefix, offset)
		if r.size > sizeLimit(r.kind) || r.end() > size {
			return nil, 0, errNoOutline
		}
		if r.kind == kindFrame {
			break
		}
		records = append(records, r)
		offset = r.end()
	}
	return records, offset, nil
}

// trailingRecords returns the records from the last frame to the end of the file, and where they begin.
func trailingRecords(in io.ReaderAt, floor, end int64) ([]record, int64, error) {
	var records []record
	for end > floor {
		r, err := recordBefore(in, floor, end)
		if err != nil {
			return nil, 0, err
		}
		if r.kind == kindFrame {
			break
		}
		records = append(records, r)
		end = r.begin()
	}
	slices.Reverse(records)
	return records, end, nil
}

// recordBefore finds the record that ends at an offset. A record's length comes before its content, so it looks backwards
// for the five bytes that a record of just that extent would begin with. Chance gives them once in 2^38 bytes.
func recordBefore(in io.ReaderAt, floor, end int64) (record, error) {
	const firstWindow, largestWindow = 1 << 10, 256 << 10
	top := end - crc32.Size
	for window := int64(firstWindow); top-floor >= prefixSize; window = min(window*4, largestWindow) {
		bottom := max(top-window, floor)
		data, err := readExtent(in, extent{offset: bottom, size: top - bottom})
		if err != nil {
			return record{}, err
		}
		// The last byte of the length rules out most places at little cost.
		wanted := byte(end - crc32.Size - top)
		for i := len(data) - prefixSize; i >= 0; i-- {
			if data[i+prefixSize-1] == wanted {
				r := recordAt(data[i:], bottom+int64(i))
				if r.end() == end && r.size <= sizeLimit(r.kind) {
					return r, nil
				}
			}
			wanted++
		}
		top = bottom + prefixSize - 1
	}
	return record{}, errNoOutline
}

func recordAt(prefix []byte, offset int64) record {
	return record{kind: prefix[0], extent: extent{offset: offset + prefixSize, size: int64(binary.BigEndian.Uint32(prefix[1:]))}}
}

func readExtent(in io.ReaderAt, place extent) ([]byte, error) {
	data := make([]byte, place.size)
	_, err := in.ReadAt(data, place.offset)
	return data, errors.Wrap(err, "reading the bundle")
}
