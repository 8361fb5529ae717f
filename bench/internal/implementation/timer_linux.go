package implementation

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A preciseTimer sleeps on a timerfd. In an idle process on Linux, time.Sleep rounds
// up to a millisecond, which would give a client that is often idle a longer RTT.
type preciseTimer struct {
	descriptor int
	file       *os.File
}

func newPreciseTimer() (*preciseTimer, error) {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return &preciseTimer{descriptor: descriptor, file: os.NewFile(uintptr(descriptor), "timerfd")}, nil
}

func (t *preciseTimer) sleepUntil(deadline time.Time) error {
	remaining := time.Until(deadline)
	if remaining <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(t.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(remaining.Nanoseconds())}, nil); err != nil {
		return err
	}
	var expirationCount [8]byte
	_, err := t.file.Read(expirationCount[:])
	return err
}

func (t *preciseTimer) release() { _ = t.file.Close() } // it buffers nothing
