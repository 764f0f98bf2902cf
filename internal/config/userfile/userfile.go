// Package userfile reads the small files that users name, such as a configuration, within one limit of size.
// A wrong path, an endless stream or runaway YAML aliases then give an error instead of filling the memory.
package userfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
)

// mostBytes leaves room for a full ConfigMap, however it is quoted.
const mostBytes = 4 << 20

var errTooLarge = fmt.Errorf("it is over the size limit of %d MiB", mostBytes>>20)

// Read returns the content of a file, which may be a pipe. An error names the file.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadStream(path, file)
}

// ReadStream reads to the end. name stands for the stream in an error.
func ReadStream(name string, r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, mostBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > mostBytes {
		return nil, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return content, nil
}

// Check applies the limit, without reading, to a file that a library will read.
// It passes folders, pipes and missing files, which are for the reader to judge.
func Check(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil || path == os.DevNull:
		return nil
	case info.Mode()&fs.ModeDevice != 0:
		return fmt.Errorf("%s is a device: name a file within the size limit of %d MiB", path, mostBytes>>20)
	case info.Mode().IsRegular() && info.Size() > mostBytes:
		return fmt.Errorf("%s: %w", path, errTooLarge)
	}
	return nil
}
