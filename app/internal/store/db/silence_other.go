//go:build !linux

package db

import "syscall"

func limitSilence(string, string, syscall.RawConn) error { return nil }
