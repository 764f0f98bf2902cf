package limit

import (
	"fmt"

	"github.com/tare-k8s/tare/agent/internal/statefile"
)

// entryV1 is what must outlive the process for one knob. Other releases read the file too.
type entryV1 struct {
	BootID   string    `json:"bootID"`
	Original settingV1 `json:"original"`
	// Cap is the last target. After a reboot it tells a cap that survived, as across kexec, from a new factory limit.
	Cap settingV1 `json:"cap"`
}

type settingV1 struct {
	Value int64 `json:"value"`
	Off   bool  `json:"off,omitempty"`
}

// load gives the entries by knob ID.
func load(path string) (map[string]entryV1, error) {
	entries, err := statefile.Load[entryV1](path)
	if err != nil {
		return nil, fmt.Errorf("read the factory limits in %s: %w: repair the file, or remove it and reboot the node", path, err)
	}
	return entries, nil
}
