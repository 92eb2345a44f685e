package archive

import (
	"context"
	"time"
)

// storage is a directory, or a prefix in a bucket. Names are relative to it, with slashes.
type storage interface {
	// get returns a file's content, or fs.ErrNotExist.
	get(ctx context.Context, name string) ([]byte, error)
	// list returns the files of a folder whose names sort after a given one, in order. It may stop early, but not before the first.
	list(ctx context.Context, folder, after string) ([]file, error)
	// inventory describes each file whose name has a prefix, hidden ones too.
	inventory(ctx context.Context, prefix string) (map[string]history, error)
	protection(ctx context.Context) (Protection, error)

	// prepare comes before the first write. It may be called again.
	prepare(ctx context.Context, lockFor time.Duration) error
	// create stores a file, whole or not at all, or returns fs.ErrExist.
	create(ctx context.Context, name string, data []byte) error
	// replace stores a file that is not locked.
	replace(ctx context.Context, name string, data []byte) error
	close()
}

// file is an entry of a folder.
type file struct {
	name string // without the folder
	size int64
}

// history is what the storage knows of a file's past.
type history struct {
	// received is when a bucket got the first version. It is zero in a directory, where any copy changes the time.
	received time.Time
	hidden   bool // the newest version is a delete marker
	replaced bool // the versions differ in their content
}

// Protection says how the storage itself guards an archive.
type Protection string

// The kinds of protection.
const (
	Unprotected Protection = "none"
	Versioned   Protection = "versions"    // a bucket that keeps replaced and deleted files, unless asked to drop them
	Locked      Protection = "object-lock" // a bucket that can refuse to drop them
)
