// Command generate writes the dashboards' JSON into each folder that it is given, and removes any other JSON there.
// Start it with `make generate`.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/tare-k8s/tare/grafana/internal/boards"
)

func main() {
	files, err := boards.Files()
	if err != nil {
		log.Fatal(err)
	}
	for _, dir := range os.Args[1:] {
		if err := write(dir, files); err != nil {
			log.Fatal(err)
		}
	}
}

func write(dir string, files map[string][]byte) error {
	old, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil {
		return err
	}
	for _, path := range old {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
