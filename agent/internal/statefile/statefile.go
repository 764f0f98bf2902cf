// Package statefile keeps a map on disk, so that what the agent
// changed can be put back however the agent or the machine stops.
//
// A file has no room for a version, so its name stands for one: another format needs another name.
package statefile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Load takes a missing file for an empty map.
func Load[V any](path string) (map[string]V, error) {
	var entries map[string]V
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if entries == nil {
		entries = map[string]V{}
	}
	return entries, nil
}

// Store leaves the old file or the new one, whole, wherever it is cut off. With no entries it leaves none.
func Store[V any](path string, entries map[string]V) error {
	dir := filepath.Dir(path)
	if len(entries) == 0 {
		if err := os.Remove(path); err != nil {
			return err
		}
		return syncDir(dir)
	}
	data, err := json.MarshalIndent(entries, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncDir(dir)
}

// syncDir makes a rename or a removal survive a power cut.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
