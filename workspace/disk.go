package workspace

import "syscall"

// DiskFull reports whether the repository, or one of the given folders, has next
// to no room left. It asks the file system, because a program that fails on a
// full disk does not reliably say so.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) DiskFull(folders ...string) bool {
	const nextToNone = 256 << 10
	for _, folder := range append(folders, r.commonDir, r.root) {
		var disk syscall.Statfs_t
		// Some file systems report no size, or no number of files.
		if err := syscall.Statfs(folder, &disk); err != nil || disk.Blocks == 0 {
			continue
		}
		outOfBytes := disk.Bavail*uint64(disk.Bsize) < nextToNone
		outOfFiles := disk.Files > 0 && disk.Ffree == 0
		if outOfBytes || outOfFiles {
			return true
		}
	}
	return false
}
