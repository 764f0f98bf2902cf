package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

// dataDir is the absolute path of the folder that holds the database and the files that manage it.
type dataDir string

func (d dataDir) file(name string) string { return filepath.Join(string(d), name) }
func (d dataDir) cluster() string         { return d.file("postgres") }
func (d dataDir) pidFile() string         { return filepath.Join(d.cluster(), "postmaster.pid") }
func (d dataDir) logFile() string         { return d.file("postgres.log") }
func (d dataDir) passFile() string        { return d.file("pgpass") }
func (d dataDir) portFile() string        { return d.file("port") }

// passPrefix makes the password file one that psql reads, whatever the port.
const passPrefix = host + ":*:*:" + superuser + ":"

func openDataDir(path string) (dataDir, error) {
	if path == "" {
		return "", errors.New("no folder for the private PostgreSQL: pass --data-dir")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	mode := fs.FileMode(0o700)
	if os.Geteuid() == 0 {
		// The server's user must pass through. Everything inside is private by its own mode.
		mode = 0o711
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return "", fmt.Errorf("create the data folder: %w", err)
	}
	return dataDir(path), nil
}

// major returns the PostgreSQL version that wrote the data, or 0 if there is no data yet.
func (d dataDir) major() (int, error) {
	major, err := readNumber(filepath.Join(d.cluster(), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return major, err
}

func (d dataDir) password() (string, error) {
	line, err := os.ReadFile(d.passFile())
	if err != nil {
		return "", fmt.Errorf("read the database's password (restore the file, or use another --data-dir): %w", err)
	}
	return strings.TrimPrefix(strings.TrimSpace(string(line)), passPrefix), nil
}

// initialise runs initdb beside the final place and renames, so that a crash leaves no half-made database.
func (d dataDir) initialise(ctx context.Context, binDir string, user account, volatile bool) error {
	staging := d.file("initdb.tmp")
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	password := rand.Text()
	pwFile, cluster := filepath.Join(staging, "password"), filepath.Join(staging, "postgres")
	if err := os.WriteFile(pwFile, []byte(password), 0o600); err != nil {
		return err
	}
	if err := user.own(staging); err != nil {
		return err
	}

	cmd := user.command(filepath.Join(binDir, "initdb"), "--pgdata", cluster, "--username", superuser,
		"--auth", "scram-sha-256", "--pwfile", pwFile, "--encoding", "UTF8", "--locale", "C")
	if volatile {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	initdb, err := child.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return fmt.Errorf("start initdb: %w", err)
	}
	select {
	case <-ctx.Done():
		_ = initdb.Stop(10 * time.Second) // Being interrupted is the error worth reporting.
		return ctx.Err()
	case <-initdb.Done():
	}
	if err := initdb.Wait(); err != nil {
		return fmt.Errorf("initdb in %s: %w\n%s", d, err, output.String())
	}

	if err := writePrivate(d.passFile(), passPrefix+password+"\n"); err != nil {
		return err
	}
	return os.Rename(cluster, d.cluster())
}

// writePrivate leaves the old file or the new one, whole, wherever it is cut off.
func writePrivate(path, text string) error {
	return renameio.WriteFile(path, []byte(text), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// readNumber reads the integer on a file's first line.
func readNumber(path string) (int, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(string(text), "\n")
	n, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	return n, nil
}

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
