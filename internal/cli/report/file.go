package report

import (
	"bufio"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// File is an output that appears whole or not at all. A name that ends in .gz is compressed.
type File struct {
	*bufio.Writer
	file *os.File
	zip  *gzip.Writer
	// path is the name that was asked for, and target what file is renamed to: empty for a pipe or a device.
	path, target string
}

// CreateFile leaves what is at path alone until Commit.
func CreateFile(path string) (f *File, err error) {
	f = &File{path: path}
	old, missing := os.Stat(path)
	if missing == nil && !old.Mode().IsRegular() {
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		mode := fs.FileMode(0o666)
		if f.target = path; missing == nil {
			mode = old.Mode().Perm()
			if f.target, err = filepath.EvalSymlinks(path); err != nil {
				return nil, f.explain(err)
			}
		}
		f.file, err = os.OpenFile(filepath.Join(filepath.Dir(f.target), ".tare-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return nil, f.explain(err)
	}
	const bufferSize = 1 << 18
	if f.Writer = bufio.NewWriterSize(f.file, bufferSize); strings.HasSuffix(strings.ToLower(path), ".gz") {
		f.zip, _ = gzip.NewWriterLevel(f.file, gzip.BestSpeed) // Only a bad level fails.
		f.Reset(f.zip)
	}
	return f, nil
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
		err = f.file.Close()
	}
	if err == nil && f.target != "" {
		err = os.Rename(f.file.Name(), f.target)
	}
	return f.explain(err)
}

// Discard removes what was not committed. It does nothing to a nil File.
func (f *File) Discard() {
	if f == nil {
		return
	}
	if _ = f.file.Close(); f.target != "" {
		_ = os.Remove(f.file.Name())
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
