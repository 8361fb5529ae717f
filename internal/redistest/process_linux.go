package redistest

import "syscall"

// getProcessAttributes makes the kernel kill a server when the test binary exits, even after a panic or a timeout.
func getProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
