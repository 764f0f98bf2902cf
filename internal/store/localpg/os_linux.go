package localpg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// userNamespace makes root appear as the given user, without capabilities.
func userNamespace(uid, gid int) (syscall.SysProcAttr, bool) {
	return syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: os.Getegid(), Size: 1}},
	}, true
}

// serves reports whether pid is a server of the cluster: those work in its folder.
func serves(pid int, cluster string) bool {
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil || string(name) != "postgres\n" {
		return false
	}
	cwd, err := os.Stat(fmt.Sprintf("/proc/%d/cwd", pid))
	if err != nil {
		// Root in a container may not look into another user's process; the name has to do.
		return errors.Is(err, fs.ErrPermission) && os.Geteuid() == 0
	}
	folder, err := os.Stat(cluster)
	return err == nil && os.SameFile(cwd, folder)
}
