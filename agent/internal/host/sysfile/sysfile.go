// Package sysfile reads and writes the one-value files of sysfs,
// under a root that may be a mount of the host's or a tree made by a test.
package sysfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Writer stores a number in a file. It stands where the kernel would refuse or round the value.
type Writer func(path string, value int64) error

// Dir is a folder of sysfs.
type Dir struct {
	Path   string
	Writer Writer
}

// Write is the real Writer.
func Write(path string, value int64) error { return WriteLine(path, strconv.FormatInt(value, 10)) }

// WriteLine never creates a file: a missing one means a missing feature.
func WriteLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// Glob lists the matches in the kernel's order, policy2 before policy10, and each once however many links lead to it.
func (d Dir) Glob(pattern string) []Dir {
	paths, _ := filepath.Glob(d.file(pattern)) // A malformed pattern matches nothing.
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	var dirs []Dir
	seen := map[string]bool{}
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil && !seen[target] {
			seen[target] = true
			dirs = append(dirs, Dir{Path: path, Writer: d.Writer})
		}
	}
	return dirs
}

// Has tells whether the file exists, readable or not.
func (d Dir) Has(name string) bool {
	_, err := os.Stat(d.file(name))
	return err == nil
}

// Text is the file's content, or empty if it can't be read.
func (d Dir) Text(name string) string {
	data, _ := os.ReadFile(d.file(name))
	return strings.TrimSpace(string(data))
}

// Int is the number in the file.
func (d Dir) Int(name string) (int64, error) {
	data, err := os.ReadFile(d.file(name))
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", d.file(name), err)
	}
	return value, nil
}

// Optional is the number in the file, or 0: drivers say "unknown" by no file, by 0 and by ENODATA alike.
func (d Dir) Optional(name string) int64 {
	value, _ := d.Int(name)
	return max(value, 0)
}

// Set writes the number to the file.
func (d Dir) Set(name string, value int64) error { return d.Writer(d.file(name), value) }

// Writable finds a read-only mount or a lack of rights, and writes nothing.
func (d Dir) Writable(name string) error {
	file, err := os.OpenFile(d.file(name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func (d Dir) file(name string) string { return filepath.Join(d.Path, name) }
