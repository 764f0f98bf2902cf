package testenv

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing/fstest"
)

// LoadImage is the one image that a real kubelet has. Its arguments are the flags of ./load.
const LoadImage = "tare.invalid/load:1"

// writeImage builds ./load and packs it as `docker save` would, since there is no registry to pull from.
func writeImage(dir string) (path string, err error) {
	program := filepath.Join(dir, "load")
	if err := goBuild(program, "./test/testenv/load", "CGO_ENABLED=0"); err != nil {
		return "", err
	}
	binary, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	layer, err := archive(fstest.MapFS{"load": {Data: binary, Mode: 0o755}})
	if err != nil {
		return "", err
	}
	image, err := archive(fstest.MapFS{
		"layer.tar": {Data: layer},
		"config.json": {Data: fmt.Appendf(nil,
			`{"os":"linux","architecture":%q,"config":{"Entrypoint":["/load"]},"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
			runtime.GOARCH, sha256.Sum256(layer))},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, LoadImage)},
	})
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "image.tar")
	return path, os.WriteFile(path, image, 0o600)
}

func archive(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	err := errors.Join(w.AddFS(files), w.Close())
	return out.Bytes(), err
}
