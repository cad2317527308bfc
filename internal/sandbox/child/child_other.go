//go:build !linux

package child

import "syscall"

// Without a death signal the child stays in our process group, where Ctrl-C at least reaches it.
func dieWithParent() *syscall.SysProcAttr { return nil }
