package filescan

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// folder is an open one. Asking for the status of its entries by that spares the
// kernel a walk down the path for each.
type folder struct {
	*os.File
	fd int
}

// listing is the names in a folder.
type listing struct {
	// names are in order.
	names []string
	// info is the folder's status, which changes whenever a name comes or goes. It is
	// zero if that might have happened again in the same tick of the clock.
	info fileInfo
}

func openFolder(full string) (folder, error) {
	fd, err := unix.Open(full, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return folder{}, &fs.PathError{Op: "open", Path: full, Err: err}
	}
	return folder{os.NewFile(uintptr(fd), full), fd}, nil
}

// list returns the folder's listing, which is the last one if that still holds. now is
// the file system's time, from before the call.
func (f folder) list(last *listing, now int64) (*listing, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(f.fd, &stat); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	info := infoOf(&stat)
	if last != nil && last.info == info {
		return last, nil
	}
	if info.changed >= now {
		info = fileInfo{}
	}
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	return &listing{names, info}, err
}

// each calls visit for some of the folder's entries, and returns those that are not there.
func (f folder) each(names []string, visit func(name string, info fileInfo) error) (vanished []string, err error) {
	var stat unix.Stat_t
	for _, name := range names {
		err := unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		if isMissing(err) {
			vanished = append(vanished, name)
			continue
		}
		if err != nil {
			return nil, &fs.PathError{Op: "lstat", Path: path.Join(f.Name(), name), Err: err}
		}
		if err := visit(name, infoOf(&stat)); err != nil {
			return nil, err
		}
	}
	return vanished, nil
}

// readFolder calls visit for every entry of a folder.
func readFolder(full string, visit func(name string, info fileInfo) error) error {
	dir, err := openFolder(full)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	_, err = dir.each(names, visit)
	return err
}
