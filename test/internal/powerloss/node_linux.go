package powerloss

import (
	"context"
	"path"
	"slices"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// node answers the kernel's requests about one file. The library keeps the tree of nodes, and lists and looks up from it.
type node struct {
	fs.Inode
	disk *Disk
	file *file
}

// The library finds each operation by its interface, and lets one that it does not find succeed or fail in silence.
var _ interface {
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeStatfser
	fs.NodeOpener
	fs.NodeReader
	fs.NodeWriter
	fs.NodeFsyncer
	fs.NodeCreater
	fs.NodeMkdirer
	fs.NodeMknoder
	fs.NodeUnlinker
	fs.NodeRmdirer
	fs.NodeRenamer
} = (*node)(nil)

func (n *node) newChild(ctx context.Context, f *file) *node {
	child := &node{disk: n.disk, file: f}
	n.NewPersistentInode(ctx, child, fs.StableAttr{Mode: f.mode & syscall.S_IFMT})
	return child
}

func (n *node) addChildren(ctx context.Context) {
	for name, f := range n.file.visible.entries {
		child := n.newChild(ctx, f)
		n.AddChild(name, &child.Inode, false)
		child.addChildren(ctx)
	}
}

// op describes an operation on the entry of that name, or on the node itself if the name is empty.
func (n *node) op(kind Kind, name string) Op {
	return Op{Kind: kind, Path: path.Join(n.Path(nil), name)}
}

func (n *node) describe(attr *fuse.Attr) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	attr.Mode = n.file.mode
	attr.Size = uint64(len(n.file.visible.data))
	attr.Nlink = 1
}

func (n *node) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	n.describe(&out.Attr)
	return fs.OK
}

// Setattr changes the size. Modes and times stay as they are.
func (n *node) Setattr(_ context.Context, _ fs.FileHandle, in *fuse.SetAttrIn, out *fuse.AttrOut) syscall.Errno {
	errno := fs.OK
	if size, ok := in.GetSize(); ok {
		errno = n.disk.perform(n.op(Write, ""), func() { n.file.apply(truncate(int(size))) })
	}
	n.describe(&out.Attr)
	return errno
}

// Statfs reports 4 GiB, all of it free.
func (n *node) Statfs(_ context.Context, out *fuse.StatfsOut) syscall.Errno {
	const blocks = 1 << 20
	*out = fuse.StatfsOut{Bsize: 4096, Frsize: 4096, Blocks: blocks, Bfree: blocks, Bavail: blocks, NameLen: 255}
	return fs.OK
}

func (n *node) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, fuse.FOPEN_KEEP_CACHE, fs.OK
}

func (n *node) Read(_ context.Context, _ fs.FileHandle, buffer []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	n.disk.mu.Lock()
	defer n.disk.mu.Unlock()
	data := n.file.visible.data
	size := copy(buffer, data[min(int(offset), len(data)):])
	return fuse.ReadResultData(buffer[:size]), fs.OK
}

func (n *node) Write(_ context.Context, _ fs.FileHandle, data []byte, offset int64) (uint32, syscall.Errno) {
	errno := n.disk.perform(n.op(Write, ""), func() { n.file.apply(write(int(offset), slices.Clone(data))) })
	return uint32(len(data)), errno
}

// Fsync serves directories too, and the kernel calls it after each write to a file that was opened with O_SYNC.
func (n *node) Fsync(context.Context, fs.FileHandle, uint32) syscall.Errno {
	return n.disk.perform(n.op(Sync, ""), func() { n.file.flush(always) })
}

func (n *node) Mknod(ctx context.Context, name string, mode, _ uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	f := newFile(mode)
	errno := n.disk.perform(n.op(Create, name), func() { n.file.apply(relink(map[string]*file{name: f})) })
	if errno != fs.OK {
		return nil, errno
	}
	child := n.newChild(ctx, f)
	child.describe(&out.Attr)
	return &child.Inode, fs.OK
}

func (n *node) Create(ctx context.Context, name string, _, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	child, errno := n.Mknod(ctx, name, mode|syscall.S_IFREG, 0, out)
	return child, nil, fuse.FOPEN_KEEP_CACHE, errno
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	return n.Mknod(ctx, name, mode|syscall.S_IFDIR, 0, out)
}

func (n *node) Unlink(_ context.Context, name string) syscall.Errno {
	return n.disk.perform(n.op(Remove, name), func() { n.file.apply(relink(map[string]*file{name: nil})) })
}

func (n *node) Rmdir(ctx context.Context, name string) syscall.Errno {
	if len(n.GetChild(name).Children()) > 0 {
		return syscall.ENOTEMPTY
	}
	return n.Unlink(ctx, name)
}

// Rename is whole or not at all within a directory. Between two, each keeps or loses its own half.
func (n *node) Rename(_ context.Context, name string, newParent fs.InodeEmbedder, newName string, _ uint32) syscall.Errno {
	target := newParent.(*node)
	return n.disk.perform(target.op(Rename, newName), func() {
		moved := n.file.visible.entries[name]
		if target == n {
			n.file.apply(relink(map[string]*file{name: nil, newName: moved}))
			return
		}
		n.file.apply(relink(map[string]*file{name: nil}))
		target.file.apply(relink(map[string]*file{newName: moved}))
	})
}
