package powerloss

import (
	"maps"
	"slices"
	"syscall"
)

// sector is the most that a disk writes whole or not at all.
const sector = 512

// content is a file's bytes, or a directory's entries.
type content struct {
	data    []byte
	entries map[string]*file
}

func (c content) clone() content {
	return content{data: slices.Clone(c.data), entries: maps.Clone(c.entries)}
}

func (c *content) resize(size int) {
	if size <= len(c.data) {
		c.data = c.data[:size]
		return
	}
	c.data = append(c.data, make([]byte, size-len(c.data))...)
}

// A change is applied once to what programs see, and later to what is on the disk.
// There, lands is asked about each part of it that a power cut could lose by itself.
type change func(c *content, lands func() bool)

func always() bool { return true }

func write(offset int, data []byte) change {
	end := offset + len(data)
	return func(c *content, lands func() bool) {
		// The new size may reach the disk without the data, which then reads as zeros.
		if end > len(c.data) && lands() {
			c.resize(end)
		}
		for from := offset; from < min(end, len(c.data)); {
			to := min(end, len(c.data), (from/sector+1)*sector)
			if lands() {
				copy(c.data[from:to], data[from-offset:])
			}
			from = to
		}
	}
}

func truncate(size int) change {
	return func(c *content, lands func() bool) {
		if lands() {
			c.resize(size)
		}
	}
}

// relink sets entries of one directory, all or none of them. A nil file removes its entry.
func relink(entries map[string]*file) change {
	return func(c *content, lands func() bool) {
		if !lands() {
			return
		}
		for name, target := range entries {
			if target == nil {
				delete(c.entries, name)
			} else {
				c.entries[name] = target
			}
		}
	}
}

// file is a regular file, a directory or a socket.
type file struct {
	mode     uint32
	visible  content
	synced   content
	unsynced []change
}

func newFile(mode uint32) *file {
	f := &file{mode: mode}
	if mode&syscall.S_IFMT == syscall.S_IFDIR {
		f.visible.entries = map[string]*file{}
		f.synced.entries = map[string]*file{}
	}
	return f
}

func (f *file) apply(c change) {
	c(&f.visible, always)
	f.unsynced = append(f.unsynced, c)
}

// flush moves to the disk those parts of the unsynced changes that land.
func (f *file) flush(lands func() bool) {
	for _, c := range f.unsynced {
		c(&f.synced, lands)
	}
	f.unsynced = nil
}

// losePower leaves of a file, and of all below it, what is on the disk.
func (f *file) losePower(lands func() bool) {
	f.flush(lands)
	f.visible = f.synced.clone()
	// In order, so that a seed gives the same loss again.
	for _, name := range slices.Sorted(maps.Keys(f.visible.entries)) {
		f.visible.entries[name].losePower(lands)
	}
}
