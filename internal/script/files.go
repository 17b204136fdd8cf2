package script

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
)

// absolute starts a relative path at the project's root. It does not clean the path,
// since "link/..", "file/" and "folder/." mean other things to the system than their clean forms.
func (h *host) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return h.vm.engine.Root + string(filepath.Separator) + path
}

// pathToRead resolves a path, and tells a plan if a step might have changed it.
func (h *host) pathToRead(path string) string {
	path = h.absolute(path)
	if call := h.vm.now.call; call != nil {
		if _, own := inside(call.Run.LumpDir, path); !own || call.Run.LumpDir == call.Run.ProjectRoot {
			h.vm.outside(call.ReadsOutput)
		}
	}
	return path
}

// pathToWrite resolves a path, and stops a function that would change the project in a plan.
func (h *host) pathToWrite(path string) string {
	path = h.absolute(path)
	if _, inProject := inside(h.vm.engine.Root, path); h.vm.previewing() && (h.vm.now.pure || inProject) {
		h.vm.stopPreview()
	}
	return path
}

// fileFunction returns the host function behind a call of fs, or nil.
func (h *host) fileFunction(name string) any {
	switch name {
	case "readFile":
		return func(path string) goja.ArrayBuffer {
			data, err := os.ReadFile(h.pathToRead(path))
			h.checkPath("open", path, err)
			return h.vm.rt.NewArrayBuffer(data)
		}
	case "writeFile":
		return h.writeFile
	case "stat":
		return h.stat
	case "access":
		return func(path string, mode uint32) { h.checkPath("access", path, unix.Access(h.pathToRead(path), mode)) }
	case "readdir":
		return func(path string) goja.Value {
			entries, err := os.ReadDir(h.pathToRead(path))
			h.checkPath("scandir", path, err)
			list := make([]any, len(entries))
			for i, entry := range entries {
				list[i] = Args{"name": entry.Name(), "kind": kind(entry.Type())}
			}
			return h.vm.toJS(list)
		}
	case "realpath":
		// Node's realpath also cleans the path before it follows any link.
		return func(path string) string { return h.checked(filepath.EvalSymlinks(filepath.Clean(h.pathToRead(path)))) }
	case "readlink":
		return func(path string) string { return h.checked(os.Readlink(h.pathToRead(path))) }
	case "mkdir":
		return func(path string, mode uint32) { h.checkPath("mkdir", path, unix.Mkdir(h.pathToWrite(path), mode)) }
	case "mkdirAll":
		return func(path string, mode uint32) {
			h.checkPath("mkdir", path, os.MkdirAll(h.pathToWrite(path), fs.FileMode(mode).Perm()))
		}
	case "unlink":
		return func(path string) { h.checkPath("unlink", path, unix.Unlink(h.pathToWrite(path))) }
	case "rmdir":
		return func(path string) { h.checkPath("rmdir", path, unix.Rmdir(h.pathToWrite(path))) }
	case "removeAll":
		return func(path string) { h.vm.check(os.RemoveAll(h.pathToWrite(path))) }
	case "rename":
		return func(from, to string) {
			h.checkPath("rename", from, unix.Rename(h.pathToWrite(from), h.pathToWrite(to)))
		}
	case "symlink":
		return func(target, path string) { h.vm.check(os.Symlink(target, h.pathToWrite(path))) }
	case "setTimes":
		return func(path string, accessed, modified int64) {
			h.checkPath("utime", path, os.Chtimes(h.pathToWrite(path), time.UnixMilli(accessed), time.UnixMilli(modified)))
		}
	case "chmod":
		return func(path string, mode uint32) { h.checkPath("chmod", path, unix.Chmod(h.pathToWrite(path), mode)) }
	}
	return nil
}

// checkPath throws an error that names a path as the function wrote it.
func (h *host) checkPath(call, path string, err error) {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = &fs.PathError{Op: call, Path: path, Err: errno}
	}
	h.vm.check(err)
}

func (h *host) checked(text string, err error) string {
	h.vm.check(err)
	return text
}

// writeFile takes one of Node's flags, such as "w", "ax" or "r+".
func (h *host) writeFile(path string, data []byte, flag string, mode uint32) {
	flags := os.O_WRONLY
	switch flag[0] {
	case 'w':
		flags |= os.O_CREATE | os.O_TRUNC
	case 'a':
		flags |= os.O_CREATE | os.O_APPEND
	}
	if strings.Contains(flag, "x") {
		flags |= os.O_EXCL
	}
	f, err := os.OpenFile(h.pathToWrite(path), flags, fs.FileMode(mode).Perm())
	h.checkPath("open", path, err)
	_, err = f.Write(data)
	h.vm.check(errors.Join(err, f.Close()))
}

func (h *host) stat(path string, follow bool) goja.Value {
	call, stat := "lstat", unix.Lstat
	if follow {
		call, stat = "stat", unix.Stat
	}
	var info unix.Stat_t
	h.checkPath(call, path, stat(h.pathToRead(path), &info))
	millis := func(t unix.Timespec) float64 { return float64(t.Nano()) / 1e6 }
	return h.vm.toJS(Args{
		"dev":     info.Dev,
		"ino":     info.Ino,
		"mode":    info.Mode,
		"nlink":   info.Nlink,
		"uid":     info.Uid,
		"gid":     info.Gid,
		"rdev":    info.Rdev,
		"size":    info.Size,
		"blksize": info.Blksize,
		"blocks":  info.Blocks,
		"atimeMs": millis(info.Atim),
		"mtimeMs": millis(info.Mtim),
		"ctimeMs": millis(info.Ctim),
	})
}

func kind(mode fs.FileMode) string {
	switch {
	case mode.IsRegular():
		return "file"
	case mode.IsDir():
		return "directory"
	case mode&fs.ModeSymlink != 0:
		return "link"
	}
	return "other"
}
