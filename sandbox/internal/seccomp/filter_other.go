//go:build !linux || !(amd64 || arm64)

package seccomp

// Filter returns nil: there is no filter for this platform.
func Filter() []byte { return nil }
