package localpg

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const oldestMajor = 15

// ErrNotFound means that no usable PostgreSQL server is installed.
var ErrNotFound = errors.New("no PostgreSQL 15 or newer found: install it with `sudo apt install postgresql`, " +
	"`sudo dnf install postgresql-server`, `brew install postgresql@17` or `micromamba install -c conda-forge postgresql`, " +
	"or pass --postgres-bin or --database-url")

// usualFolders are where packages put the server without adding it to PATH.
var usualFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql[0-9]*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/opt/conda/bin",
	"$CONDA_PREFIX/bin",
	"$HOME/micromamba/bin",
	"$HOME/mini[cf]*3/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

type installation struct {
	dir   string
	major int
}

// Find returns the folder that holds postgres and initdb. A binFlag, naming that folder or a program in it, is the only
// place tried. Without one, PATH comes first, then the newest version in the usual folders. Errors wrap ErrNotFound.
func Find(binFlag string) (dir string, err error) {
	if binFlag != "" {
		found, err := inspect(binFlag)
		if err != nil {
			return "", fmt.Errorf("--postgres-bin %s: %w: %w", binFlag, err, ErrNotFound)
		}
		return found.dir, nil
	}
	if all := installations(); len(all) > 0 {
		return all[0].dir, nil
	}
	return "", ErrNotFound
}

// installations lists the usable servers, best first.
func installations() []installation {
	var onPath, elsewhere []installation
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if found, err := inspect(dir); err == nil {
			onPath = append(onPath, found)
		}
	}
	for _, pattern := range usualFolders {
		// Only an odd $HOME can make a pattern malformed, and then it matches nothing.
		dirs, _ := filepath.Glob(os.ExpandEnv(pattern))
		for _, dir := range dirs {
			if found, err := inspect(dir); err == nil {
				elsewhere = append(elsewhere, found)
			}
		}
	}
	slices.SortStableFunc(elsewhere, func(a, b installation) int { return b.major - a.major })
	return append(onPath, elsewhere...)
}

// inspect checks the installation that path is the folder of, or a program in.
func inspect(path string) (installation, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return installation{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return installation{}, err
	}
	if info.IsDir() {
		path = filepath.Join(path, "postgres")
	}
	// A folder on PATH may link to only some of the programs.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return installation{}, err
	}
	dir := filepath.Dir(path)
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return installation{}, err
	}
	out, err := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return installation{}, fmt.Errorf("postgres --version: %w", err)
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return installation{}, fmt.Errorf("postgres --version printed %q", out)
	}
	major, err := strconv.Atoi(string(match[1]))
	if err != nil || major < oldestMajor {
		return installation{}, fmt.Errorf("version %s is too old", match[1])
	}
	return installation{dir: dir, major: major}, nil
}

// binariesFor returns the preferred folder, unless existing data needs another major version.
func binariesFor(data dataDir, preferred string) (string, error) {
	found, err := inspect(preferred)
	if err != nil {
		return "", fmt.Errorf("PostgreSQL in %s: %w", preferred, err)
	}
	major, err := data.major()
	if err != nil {
		return "", err
	}
	if major == 0 || major == found.major {
		return found.dir, nil
	}
	for _, other := range installations() {
		if other.major == major {
			return other.dir, nil
		}
	}
	return "", fmt.Errorf("the data in %s needs PostgreSQL %d, but %s has %d: install %d and name it with --postgres-bin, "+
		"or start afresh with another --data-dir", data, major, found.dir, found.major, major)
}
