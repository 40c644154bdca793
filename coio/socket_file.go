package coio

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// A socketFile is the file that binding a Unix socket made, if it made one.
type socketFile struct{ made atomic.Pointer[madeFile] }

type madeFile struct {
	path string
	info fs.FileInfo
}

// claim notes the file that has just been made at path. An abstract name, which
// begins with @ or a zero, has none.
func (f *socketFile) claim(path string) {
	if path == "" || strings.ContainsAny(path[:1], "@\x00") {
		return
	}
	// The process may have another working directory by the time of remove. The
	// path is not cleaned, which would be wrong for ".." after a symbolic link.
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	if info, err := os.Lstat(path); err == nil {
		f.made.Store(&madeFile{path, info})
	}
}

// remove removes the file once, unless another has taken its place, as when a
// new server starts before the old one has left.
func (f *socketFile) remove() {
	if made := f.made.Swap(nil); made != nil {
		if info, err := os.Lstat(made.path); err == nil && os.SameFile(info, made.info) {
			_ = os.Remove(made.path) // As in net, the socket closes all the same.
		}
	}
}
