//go:build !linux && !(darwin && cgo)

package seal

import "errors"

const descriptors = "/dev/fd"

func restrict() error { return errors.New("that takes Linux or macOS") }
