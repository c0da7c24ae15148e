//go:build !linux

package guest

// RunRole does nothing, since only Linux has a sandbox with a helper.
func RunRole() {}
