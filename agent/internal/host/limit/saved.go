package limit

import (
	"fmt"

	"github.com/tare-k8s/tare/agent/internal/statefile"
)

// entry is what must outlive the process for one knob.
type entry struct {
	BootID   string
	Original Setting
	// Cap is the last target. After a reboot it tells a cap that survived, as across kexec, from a new factory limit.
	Cap Setting
}

// saved holds entries by knob ID.
type saved map[string]entry

// entryV1 is an entry in the file, which other releases read too.
type entryV1 struct {
	BootID   string    `json:"bootID"`
	Original settingV1 `json:"original"`
	Cap      settingV1 `json:"cap"`
}

type settingV1 struct {
	Value int64 `json:"value"`
	Off   bool  `json:"off,omitempty"`
}

func load(path string) (saved, error) {
	file, err := statefile.Load[entryV1](path)
	if err != nil {
		return nil, fmt.Errorf("read the factory limits in %s: %w: repair the file, or remove it and reboot the node", path, err)
	}
	entries := saved{}
	for id, e := range file {
		entries[id] = entry{e.BootID, Setting{e.Original.Value, e.Original.Off}, Setting{e.Cap.Value, e.Cap.Off}}
	}
	return entries, nil
}

func (s saved) store(path string) error {
	file := map[string]entryV1{}
	for id, e := range s {
		file[id] = entryV1{e.BootID, settingV1{e.Original.Value, e.Original.Off}, settingV1{e.Cap.Value, e.Cap.Off}}
	}
	return statefile.Store(path, file)
}
