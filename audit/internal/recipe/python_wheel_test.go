package recipe

import (
	"archive/zip"
	"bytes"
	"strconv"
	"testing"
)

func TestAWheelOfTooManyFilesIsNotRead(t *testing.T) {
	for _, count := range []int{1, maxPackedFiles + 1} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for n := range count {
			if _, err := archive.CreateRaw(&zip.FileHeader{Name: strconv.Itoa(n)}); err != nil {
				t.Fatal(err)
			}
		}
		if err := archive.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := readWheel(content.Bytes()); (err != nil) != (count > maxPackedFiles) {
			t.Errorf("%d files: %v", count, err)
		}
	}
}
