package child

import "syscall"

// The separate process group keeps Ctrl-C from the child, so the parent can stop things in order.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
