package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// account is who PostgreSQL runs as. It refuses to be root.
type account struct {
	// uid and gid own the files, as this process sees them.
	uid, gid int
	attr     syscall.SysProcAttr
}

// chooseAccount picks the current user; for root, an unprivileged user that can reach the programs and the data.
// Failing that, a user namespace hides root's uid: opening up the user's private folders is not ours to do.
func chooseAccount(binDir string, data dataDir) (account, error) {
	self := account{uid: os.Geteuid(), gid: os.Getegid()}
	if self.uid != 0 {
		return self, nil
	}
	other := unprivileged()
	dropErr := other.reaches(binDir, data)
	if dropErr == nil {
		return other, nil
	}
	namespaceErr := errors.ErrUnsupported
	if attr, ok := userNamespace(other.uid, other.gid); ok {
		self.attr = attr
		if namespaceErr = self.reaches(binDir, data); namespaceErr == nil {
			return self, nil
		}
	}
	return account{}, fmt.Errorf("PostgreSQL won't run as root, uid %d can't reach %s or %s (%w), and a user namespace failed (%w): "+
		"run as another user, or pass a --data-dir such as /var/lib/tare", other.uid, binDir, data, dropErr, namespaceErr)
}

func unprivileged() account {
	const nobody = 65534
	uid, gid := nobody, nobody
	if u, err := user.Lookup("postgres"); err == nil {
		foundUID, uidErr := strconv.Atoi(u.Uid)
		foundGID, gidErr := strconv.Atoi(u.Gid)
		if uidErr == nil && gidErr == nil && foundUID != 0 {
			uid, gid = foundUID, foundGID
		}
	} else if u, err := user.Lookup("nobody"); err == nil {
		// macOS numbers it differently, and initdb needs a uid that has a name.
		if found, err := strconv.Atoi(u.Uid); err == nil && found != 0 {
			uid, gid = found, found
		}
	}
	return account{uid: uid, gid: gid, attr: syscall.SysProcAttr{
		Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)},
	}}
}

func (a account) reaches(binDir string, data dataDir) error {
	probe := a.command(filepath.Join(binDir, "postgres"), "--version")
	// The child changes folder after it has changed user.
	probe.Dir = string(data)
	return probe.Run()
}

func (a account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &a.attr
	// Tare's own environment holds credentials, and PG* settings meant for other servers.
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if name == "PATH" || name == "LD_LIBRARY_PATH" {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	return cmd
}

// own gives a tree to the account, which can differ from the last run's when the folder has moved.
func (a account) own(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == uint32(a.uid) {
		return nil
	}
	// A Root keeps links that the previous owner made from leading out of the tree.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, a.uid, a.gid)
	})
	if err != nil {
		return fmt.Errorf("give %s to uid %d: %w", dir, a.uid, err)
	}
	// The top goes last because it marks the whole as done.
	return root.Lchown(".", a.uid, a.gid)
}

// Command prepares a program that starts a server of its own from binDir, with its files in dir.
// It runs as a user that PostgreSQL accepts, who is given dir.
func Command(binDir, dir, program string, args ...string) (*exec.Cmd, error) {
	user, err := chooseAccount(binDir, dataDir(dir))
	if err != nil {
		return nil, err
	}
	return user.command(program, args...), user.own(dir)
}
