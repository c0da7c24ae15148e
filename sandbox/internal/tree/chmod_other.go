//go:build !linux

package tree

import "golang.org/x/sys/unix"

func chmodFolder(parent int, name string, mode uint32) error {
	return unix.Fchmodat(parent, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}
