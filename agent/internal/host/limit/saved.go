package limit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// entry is what must outlive the process for one knob.
type entry struct {
	BootID   string  `json:"bootID"`
	Original Setting `json:"original"`
	// Cap is the last target. After a reboot it tells a cap that survived, as across kexec, from a new factory limit.
	Cap Setting `json:"cap"`
}

// saved holds entries by knob ID.
type saved map[string]entry

func load(path string) (saved, error) {
	var entries saved
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the factory limits in %s: %w: repair the file, or remove it and reboot the node", path, err)
	}
	if entries == nil {
		entries = saved{}
	}
	return entries, nil
}

// store leaves the old file or the new one, whole, wherever it is cut off. With no entries it leaves none.
func (s saved) store(path string) error {
	dir := filepath.Dir(path)
	if len(s) == 0 {
		if err := os.Remove(path); err != nil {
			return err
		}
		return syncDir(dir)
	}
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
