package store

import (
	"encoding/binary"
	"hash/crc32"
	"iter"
	"os"
	"runtime/debug"
	"time"

	"github.com/cockroachdb/errors"
	bolt "go.etcd.io/bbolt"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/eventlog/wire"
	"github.com/berth-scheduler/berth/projector"
)

var (
	entriesBucket = []byte("entries")
	metaBucket    = []byte("meta")
	metaKey       = []byte("position")
)

// cache is the state's entries in a bbolt file. bbolt trusts its pages: a damaged
// one is a fault or wrong data. So every access is guarded and everything has a checksum.
type cache struct {
	db      *bolt.DB
	file    *os.File
	meta    cacheMeta
	faulted bool
}

// cacheMeta is written in the same transaction as the entries.
type cacheMeta struct {
	at         eventlog.Position
	generation string
	count, sum uint64 // of the entries and their checksums, which shows a lost or stale page
}

func (m *cacheMeta) code(c *wire.Coder) {
	eventlog.CodePosition(c, &m.at)
	wire.String(c, &m.generation)
	wire.Uint(c, &m.count)
	wire.Uint(c, &m.sum)
}

// openCache opens or creates a file. Without sync it is only fit to be synced and renamed.
func openCache(path string, sync bool) (*cache, error) {
	c := &cache{}
	err := c.guard(func() (err error) {
		c.db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: time.Second, NoSync: !sync, NoGrowSync: !sync, InitialMmapSize: 1 << 30, FreelistType: bolt.FreelistMapType,
			OpenFile: func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
				c.file, err = os.OpenFile(name, flag, mode)
				return c.file, errors.WithStack(err)
			},
		})
		if err != nil {
			return errors.WithStack(err)
		}
		c.db.AllocSize = 1 << 20
		return c.db.View(c.readMeta)
	})
	if err != nil {
		c.close()
		return nil, errors.Wrapf(err, "%s", path)
	}
	return c, nil
}

// guard turns a panic, or a fault in the mapped file, into an error.
func (c *cache) guard(access func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			c.faulted = true
			err = errors.Newf("bbolt met a damaged page: %v", fault)
		}
	}()
	return access()
}

func (c *cache) readMeta(tx *bolt.Tx) error {
	bucket := tx.Bucket(metaBucket)
	if bucket == nil {
		return nil
	}
	content, err := cacheFormat.unwrap(bucket.Get(metaKey))
	if err != nil {
		return err
	}
	reader := wire.Reader(content)
	c.meta.code(reader)
	return reader.Finish()
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// commit applies sorted changes. fill is how full split pages are left: 1 if the changes only append.
func (c *cache) commit(at eventlog.Position, changes []projector.Entry, fill float64) error {
	meta := c.meta
	meta.at = at
	err := c.guard(func() error {
		return c.db.Update(func(tx *bolt.Tx) error {
			entries, err := tx.CreateBucketIfNotExists(entriesBucket)
			if err != nil {
				return errors.WithStack(err)
			}
			entries.FillPercent = fill
			for _, change := range changes {
				if err := meta.apply(entries, change); err != nil {
					return errors.WithStack(err)
				}
			}
			bucket, err := tx.CreateBucketIfNotExists(metaBucket)
			if err != nil {
				return errors.WithStack(err)
			}
			writer := wire.Writer(nil)
			meta.code(writer)
			return bucket.Put(metaKey, cacheFormat.wrap(writer.Buffer()))
		})
	})
	if err == nil {
		c.meta = meta
	}
	return err
}

func (m *cacheMeta) apply(entries *bolt.Bucket, change projector.Entry) error {
	old := entries.Get(change.Key)
	if old == nil && change.Value == nil {
		return nil // as for a decision that was opened and closed between two commits
	}
	if len(old) >= crc32.Size {
		m.count--
		m.sum -= uint64(binary.BigEndian.Uint32(old))
	}
	if change.Value == nil {
		return entries.Delete(change.Key)
	}
	sum := checksum(change.Key, change.Value)
	m.count++
	m.sum += uint64(sum)
	stored := binary.BigEndian.AppendUint32(make([]byte, 0, crc32.Size+len(change.Value)), sum)
	return entries.Put(change.Key, append(stored, change.Value...))
}

// scan calls use with all the entries, each of which is valid until the next. Lost entries
// show only at the end, so the caller must discard what use has made unless scan returns nil.
func (c *cache) scan(use func(iter.Seq[projector.Entry]) error) error {
	var count, sum uint64
	err := c.guard(func() error {
		return c.db.View(func(tx *bolt.Tx) error {
			return use(func(yield func(projector.Entry) bool) {
				bucket := tx.Bucket(entriesBucket)
				if bucket == nil {
					return
				}
				cursor := bucket.Cursor()
				// Damaged pages can form a loop, so the count also ends the scan.
				for key, stored := cursor.First(); key != nil && count <= c.meta.count; key, stored = cursor.Next() {
					count++
					if len(stored) < crc32.Size || binary.BigEndian.Uint32(stored) != checksum(key, stored[crc32.Size:]) {
						return
					}
					sum += uint64(binary.BigEndian.Uint32(stored))
					if !yield(projector.Entry{Key: key, Value: stored[crc32.Size:]}) {
						return
					}
				}
			})
		})
	})
	if err == nil && (count != c.meta.count || sum != c.meta.sum) {
		return errors.Newf("its entries do not match their checksums, at entry %d of %d", count, c.meta.count)
	}
	return err
}

func (c *cache) close() {
	// After a fault bbolt may still hold its own locks, and Close would wait for ever.
	if c.db != nil && !c.faulted {
		_ = c.db.Close()
	} else if c.file != nil {
		_ = c.file.Close()
	}
}
