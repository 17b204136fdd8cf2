package workspace

import "syscall"

// DiskFull reports whether the repository, or one of the given folders, has next
// to no room left. Git and other programs each have their own words for that, or none.
func (r *Repo) DiskFull(folders ...string) bool {
	const nextToNone = 256 << 10
	for _, folder := range append(folders, r.commonDir, r.root) {
		var disk syscall.Statfs_t
		if syscall.Statfs(folder, &disk) == nil && disk.Blocks > 0 &&
			(disk.Bavail*uint64(disk.Bsize) < nextToNone || disk.Files > 0 && disk.Ffree == 0) {
			return true
		}
	}
	return false
}
