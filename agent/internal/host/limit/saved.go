package limit

import (
	"fmt"

	"github.com/tare-k8s/tare/agent/internal/statefile"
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
	entries, err := statefile.Load[entry](path)
	if err != nil {
		return nil, fmt.Errorf("read the factory limits in %s: %w: repair the file, or remove it and reboot the node", path, err)
	}
	return entries, nil
}

func (s saved) store(path string) error { return statefile.Store(path, s) }
