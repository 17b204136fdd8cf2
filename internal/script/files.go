package script

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"
)

// reading resolves a path, and tells a plan if a step might have changed it.
func (h *host) reading(path string) string {
	path = h.engine.abs(path)
	if call := h.now.call; call != nil {
		if _, own := inside(call.Run.LumpDir, path); !own || call.Run.LumpDir == call.Run.ProjectRoot {
			call.ReadsOutput()
		}
	}
	return path
}

// writing resolves a path. A plan never changes the project.
func (h *host) writing(path string) string {
	path = h.engine.abs(path)
	if _, inProject := inside(h.engine.Root, path); h.previewing() && (h.now.pure || inProject) {
		h.stopPreview()
	}
	return path
}

// fileFunction returns the host function behind a call of fs, or nil.
func (h *host) fileFunction(name string) any {
	switch name {
	case "readFile":
		return func(path string) goja.ArrayBuffer {
			data, err := os.ReadFile(h.reading(path))
			h.check(err)
			return h.rt.NewArrayBuffer(data)
		}
	case "writeFile":
		return h.writeFile
	case "stat":
		return h.stat
	case "access":
		return func(path string, mode uint32) {
			if err := unix.Access(h.reading(path), mode); err != nil {
				h.check(&fs.PathError{Op: "access", Path: path, Err: err})
			}
		}
	case "readdir":
		return func(path string) goja.Value {
			entries, err := os.ReadDir(h.reading(path))
			h.check(err)
			list := make([]any, len(entries))
			for i, entry := range entries {
				list[i] = Args{"name": entry.Name(), "kind": kind(entry.Type())}
			}
			return h.toJS(list)
		}
	case "realpath":
		return func(path string) string { return h.checked(filepath.EvalSymlinks(h.reading(path))) }
	case "readlink":
		return func(path string) string { return h.checked(os.Readlink(h.reading(path))) }
	case "mkdir":
		return func(path string) { h.check(os.Mkdir(h.writing(path), 0o777)) }
	case "mkdirAll":
		return func(path string) { h.check(os.MkdirAll(h.writing(path), 0o777)) }
	case "mkdtemp":
		return func(prefix string) string { return h.checked(os.MkdirTemp(filepath.Split(h.writing(prefix + "*")))) }
	case "remove":
		return func(path string) { h.check(os.Remove(h.writing(path))) }
	case "removeAll":
		return func(path string) { h.check(os.RemoveAll(h.writing(path))) }
	case "rename":
		return func(from, to string) { h.check(os.Rename(h.writing(from), h.writing(to))) }
	case "symlink":
		return func(target, path string) { h.check(os.Symlink(target, h.writing(path))) }
	case "chmod":
		return func(path string, mode uint32) { h.check(os.Chmod(h.writing(path), fs.FileMode(mode).Perm())) }
	}
	return nil
}

func (h *host) checked(text string, err error) string {
	h.check(err)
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
	f, err := os.OpenFile(h.writing(path), flags, fs.FileMode(mode).Perm())
	h.check(err)
	_, err = f.Write(data)
	h.check(errors.Join(err, f.Close()))
}

func (h *host) stat(path string, follow bool) goja.Value {
	stat := os.Lstat
	if follow {
		stat = os.Stat
	}
	info, err := stat(h.reading(path))
	h.check(err)
	return h.toJS(Args{"kind": kind(info.Mode()), "size": info.Size(), "mode": int(info.Mode().Perm()), "mtimeMs": info.ModTime().UnixMilli()})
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
