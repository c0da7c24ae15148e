//go:build !linux

package store

import "syscall"

func limitSilence(string, string, syscall.RawConn) error { return nil }
