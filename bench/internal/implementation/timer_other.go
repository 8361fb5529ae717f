//go:build !linux

package implementation

import "time"

// A preciseTimer sleeps with the runtime's timers.
type preciseTimer struct{}

func newPreciseTimer() (*preciseTimer, error) { return &preciseTimer{}, nil }

func (*preciseTimer) sleepUntil(deadline time.Time) error {
	time.Sleep(time.Until(deadline))
	return nil
}

func (*preciseTimer) release() {}
