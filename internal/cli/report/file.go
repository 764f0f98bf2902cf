package report

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// File is an output that appears whole or not at all. A name that ends in .gz is compressed.
type File struct {
	*bufio.Writer
	path string
	zip  *gzip.Writer
	// commit and discard are the two ways to close the file.
	commit, discard func() error
}

// CreateFile leaves what is at path alone until Commit.
func CreateFile(path string) (*File, error) {
	f := &File{path: path}
	out, err := f.open()
	if err != nil {
		return nil, f.explain(err)
	}
	if strings.HasSuffix(strings.ToLower(path), ".gz") {
		f.zip, _ = gzip.NewWriterLevel(out, gzip.BestSpeed) // Only a bad level fails.
		out = f.zip
	}
	const bufferSize = 1 << 18
	f.Writer = bufio.NewWriterSize(out, bufferSize)
	return f, nil
}

// open writes straight to a pipe or a device, and replaces the target of a link rather than the link.
func (f *File) open() (io.Writer, error) {
	target := f.path
	if old, err := os.Stat(f.path); err == nil {
		if !old.Mode().IsRegular() {
			device, err := os.OpenFile(f.path, os.O_WRONLY, 0)
			f.commit, f.discard = device.Close, device.Close
			return device, err
		}
		if target, err = filepath.EvalSymlinks(f.path); err != nil {
			return nil, err
		}
	}
	pending, err := renameio.NewPendingFile(target,
		renameio.WithTempDir(filepath.Dir(target)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	f.commit, f.discard = pending.CloseAtomicallyReplace, pending.Cleanup
	return pending, err
}

// WriteFile puts what write gives in a File.
func WriteFile(path string, write func(io.Writer) error) error {
	f, err := CreateFile(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := write(f); err != nil {
		return err
	}
	return f.Commit()
}

// Commit puts the file in its place.
func (f *File) Commit() error {
	err := f.Flush()
	if err == nil && f.zip != nil {
		err = f.zip.Close()
	}
	if err == nil {
		err = f.commit()
	}
	return f.explain(err)
}

// Discard removes what was not committed. It does nothing to a nil File.
func (f *File) Discard() {
	if f != nil {
		_ = f.discard()
	}
}

// explain names the file that the user knows, not the temporary one.
func (f *File) explain(err error) error {
	if err == nil {
		return nil
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("write %s: %w", f.path, err)
}
