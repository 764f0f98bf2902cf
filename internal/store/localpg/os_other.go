//go:build !linux

package localpg

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

func userNamespace(int, int) (syscall.SysProcAttr, bool) { return syscall.SysProcAttr{}, false }

// serves reports whether pid is a server of the cluster, going by its command line.
func serves(pid int, cluster string) bool {
	out, err := exec.Command("ps", "-ww", "-o", "command=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && strings.Contains(string(out), "postgres -D "+cluster)
}
