package feed_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

// runAtEveryCommand runs test as a subtest for commandCount = 1, 2, 3 and so on, until
// test reports that its call sent fewer commands than that.
func runAtEveryCommand(t *testing.T, test func(t *testing.T, commandCount int) (reached bool)) {
	redistest.RunAtCommands(t, 1, 1, test)
}

// limitHookToCall wraps hook so that it can be disabled when a call returns, because
// background recovery may send commands after that. disable waits for a running hook
// and reports whether the hook ran. The test's cleanup also calls it.
func limitHookToCall(t *testing.T, hook func() error) (limitedHook func() error, disable func() (hasRun bool)) {
	var mu sync.Mutex
	var isDisabled, hasRun bool
	disable = func() bool {
		mu.Lock()
		defer mu.Unlock()
		isDisabled = true
		return hasRun
	}
	t.Cleanup(func() { disable() })
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		if isDisabled {
			return nil
		}
		hasRun = true
		return hook()
	}, disable
}

// indexUpdatePattern matches the command name or a key of an update to a secondary index.
var indexUpdatePattern = regexp.MustCompile(`^RPUSHX$|::(fans|liked|blocked_by|topic::\{\d+\}|personal_timeline|comment_order|plain_reposts|created|\{accounts\}::\w+)$`)

// newCrashingClient returns a client that is disconnected in each write after the
// commit and before the first index update. On a standalone server some writes are
// atomic, and those succeed.
func newCrashingClient(db *redistest.DB) *weibo.Client {
	interceptor := db.NewInterceptor()
	var isJournaled atomic.Bool
	interceptor.SetHook(func(command []string, forward func() error) error {
		if slices.ContainsFunc(command, isJournalKey) {
			// Erase reads the journals and some indexes before it appends its own entry.
			if strings.HasPrefix(command[0], "EVAL") && !isJournalProbe(command) {
				isJournaled.Store(true)
			}
		} else if isJournaled.Load() && slices.ContainsFunc(command, indexUpdatePattern.MatchString) {
			isJournaled.Store(false)
			return redistest.ErrDisconnected
		}
		return forward()
	})
	return interceptor.Client
}

// ignoreConflictError returns nil for the errors that a concurrent write can legitimately cause.
func ignoreConflictError(err error) error {
	if errors.Is(err, weibo.ErrNotFound) || errors.Is(err, weibo.ErrNameTaken) || errors.Is(err, feed.ErrBlocked) {
		return nil
	}
	return err
}

func isJournalKey(key string) bool { return strings.Contains(key, "::journal::") }

// isFormatProbe reports whether command checks the stored format version, which a client does once.
func isFormatProbe(command []string) bool {
	return command[0] == "HEXISTS" && strings.Contains(command[1], "::clock::")
}

// isJournalProbe reports whether command only checks for pending recovery or migration.
func isJournalProbe(command []string) bool {
	if isFormatProbe(command) {
		return true
	}
	// The script get_expired_entry takes one key and one argument.
	isScriptProbe := strings.HasPrefix(command[0], "EVAL") && len(command) == 5 && isJournalKey(command[3])
	return isScriptProbe || command[0] == "ZCARD" && isJournalKey(command[1])
}
