package localpg

import "os/exec"

// Command prepares a program that starts a server of its own from binDir, with its files in dir.
// It runs as a user that PostgreSQL accepts, who is given dir.
func Command(binDir, dir, program string, args ...string) (*exec.Cmd, error) {
	user, err := chooseAccount(binDir, dataDir(dir))
	if err != nil {
		return nil, err
	}
	return user.command(program, args...), user.own(dir)
}
