package script

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
)

// pathToRead resolves a path, and tells a plan if a step might have changed it.
func (h *host) pathToRead(path string) string {
	path = h.vm.engine.abs(path)
	if call := h.vm.now.call; call != nil {
		if _, own := inside(call.Run.LumpDir, path); !own || call.Run.LumpDir == call.Run.ProjectRoot {
			h.vm.outside(call.ReadsOutput)
		}
	}
	return path
}

// pathToWrite resolves a path, and stops a function that would change the project in a plan.
func (h *host) pathToWrite(path string) string {
	path = h.vm.engine.abs(path)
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
			h.vm.check(err)
			return h.vm.rt.NewArrayBuffer(data)
		}
	case "writeFile":
		return h.writeFile
	case "stat":
		return h.stat
	case "access":
		return func(path string, mode uint32) {
			if err := unix.Access(h.pathToRead(path), mode); err != nil {
				h.vm.check(&fs.PathError{Op: "access", Path: path, Err: err})
			}
		}
	case "readdir":
		return func(path string) goja.Value {
			entries, err := os.ReadDir(h.pathToRead(path))
			h.vm.check(err)
			list := make([]any, len(entries))
			for i, entry := range entries {
				list[i] = Args{"name": entry.Name(), "kind": kind(entry.Type())}
			}
			return h.vm.toJS(list)
		}
	case "realpath":
		return func(path string) string { return h.checked(filepath.EvalSymlinks(h.pathToRead(path))) }
	case "readlink":
		return func(path string) string { return h.checked(os.Readlink(h.pathToRead(path))) }
	case "mkdir":
		return func(path string) { h.vm.check(os.Mkdir(h.pathToWrite(path), 0o777)) }
	case "mkdirAll":
		return func(path string) { h.vm.check(os.MkdirAll(h.pathToWrite(path), 0o777)) }
	case "mkdtemp":
		return func(prefix string) string {
			return h.checked(os.MkdirTemp(filepath.Split(h.pathToWrite(prefix + "*"))))
		}
	case "remove":
		return func(path string) { h.vm.check(os.Remove(h.pathToWrite(path))) }
	case "removeAll":
		return func(path string) { h.vm.check(os.RemoveAll(h.pathToWrite(path))) }
	case "rename":
		return func(from, to string) { h.vm.check(os.Rename(h.pathToWrite(from), h.pathToWrite(to))) }
	case "symlink":
		return func(target, path string) { h.vm.check(os.Symlink(target, h.pathToWrite(path))) }
	case "chmod":
		return func(path string, mode uint32) { h.vm.check(os.Chmod(h.pathToWrite(path), fs.FileMode(mode).Perm())) }
	}
	return nil
}

func (h *host) checked(text string, err error) string {
	h.vm.check(err)
	return text
}

func (h *host) writeFile(path string, data []byte, appending, exclusive bool, mode uint32) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if appending {
		flags ^= os.O_TRUNC | os.O_APPEND
	}
	if exclusive {
		flags |= os.O_EXCL
	}
	f, err := os.OpenFile(h.pathToWrite(path), flags, fs.FileMode(mode).Perm())
	h.vm.check(err)
	_, err = f.Write(data)
	h.vm.check(errors.Join(err, f.Close()))
}

func (h *host) stat(path string, follow bool) goja.Value {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(h.pathToRead(path))
	h.vm.check(err)
	return h.vm.toJS(Args{"kind": kind(info.Mode()), "size": info.Size(), "mode": int(info.Mode().Perm()), "mtimeMs": info.ModTime().UnixMilli()})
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
