package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAnErrorEndsTheStepsAndIsReturned(t *testing.T) {
	err := attempt(func() {
		must(os.ReadFile(filepath.Join(t.TempDir(), "missing")))
		t.Error("the steps went on")
	})
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if err := attempt(func() { check(nil) }); err != nil {
		t.Errorf("without an error, got %v", err)
	}
}

func TestAnotherPanicIsNotTakenForAnError(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "fault" {
			t.Errorf("got the panic %v", cause)
		}
	}()
	_ = attempt(func() { panic("fault") })
}
