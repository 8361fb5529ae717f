package redistest

import (
	"testing"
	"testing/synctest"
	"time"
)

// RunOnFakeClock runs test in a [synctest] bubble, with the same deployment and prefix. The servers
// keep the real clock. The fake clock stands still while any goroutine waits for a socket, so no
// timer of a client fires because the machine is slow. A [Freezer] simulates a server that does not reply.
//
// test must open its own clients, and cannot have subtests.
func (db *DB) RunOnFakeClock(test func(*testing.T, *DB)) {
	realClockCalls := make(chan func())
	defer close(realClockCalls)
	go func() {
		for call := range realClockCalls {
			call()
		}
	}()
	synctest.Test(db.t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // lets the goroutines of closed clients end
		inner := db.copyForTest(t)
		inner.Prefix, inner.user, inner.realClockCalls = db.Prefix, db.user, realClockCalls
		test(t, inner)
	})
}

// RunOnRealClock runs call outside the bubble of [DB.RunOnFakeClock], so that it can wait
// for the servers. The fake clock stands still until it returns.
func (db *DB) RunOnRealClock(call func() error) (err error) {
	db.realClockCalls <- func() { err = call() }
	db.realClockCalls <- func() {} // is received when call has returned
	return err
}
