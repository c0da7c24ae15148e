package tree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// ErrDamaged is wrapped by the error for an archive that Archive did not write.
var ErrDamaged = errors.New("the saved archive is damaged")

const bufferBytes = 256 << 10

// Archive writes the entries that walk visits as a tar archive with a checksum
// after it. Alone, tar shows neither a changed file nor a cut between two.
func Archive(out io.Writer, walk func(Visitor) error) error {
	sum := crc32.NewIEEE()
	err := Tar(0, walk)(io.MultiWriter(out, sum))
	if err == nil {
		_, err = out.Write(sum.Sum(nil))
	}
	return err
}

// Restore visits the entries that Archive wrote.
func Restore(ctx context.Context, archive io.Reader, visit Visitor) error {
	buffered, sum := bufio.NewReaderSize(archive, bufferBytes), crc32.NewIEEE()
	var visitErr error
	err := FromTar(ctx, io.TeeReader(buffered, sum), func(entry *tar.Header, content io.Reader) error {
		visitErr = visit(entry, content)
		return visitErr
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case visitErr != nil && !errors.Is(visitErr, io.ErrUnexpectedEOF):
		return visitErr
	case err != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	stored := make([]byte, crc32.Size)
	if _, err := io.ReadFull(buffered, stored); err != nil || !bytes.Equal(stored, sum.Sum(nil)) {
		return fmt.Errorf("%w: its checksum is missing or wrong", ErrDamaged)
	}
	return nil
}
