package localpg

import (
	"fmt"
	"os"
	"path/filepath"
)

// DefaultDataDir is the folder for a user who names none.
func DefaultDataDir() (string, error) {
	// PostgreSQL can't run as root, and no other user may enter root's home.
	if os.Geteuid() == 0 {
		return "/var/lib/tare", nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the database: %w; pass --data-dir", err)
	}
	return filepath.Join(home, ".local", "share", "tare"), nil
}
