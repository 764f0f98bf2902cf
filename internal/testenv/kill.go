package testenv

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	p.Wait()
}
