package account_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/argon2"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/feed"
	"github.com/weibo/weibo/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var ctx = context.Background()

func newResult[T any](value T, err error) redistest.Result[T] { return redistest.NewResult(value, err) }

const (
	lin weibo.UserID = 1 + iota
	mei
	kai
)

// A fixture is a client of all three packages, under one test's prefix.
type fixture struct {
	*account.Accounts
	users  *weibo.User
	feed   *feed.Feed
	client *weibo.Client
	t      *testing.T
	db     *redistest.DB
}

func newFixture(t *testing.T, db *redistest.DB) fixture {
	return fixture{t: t, db: db}.withClient(db.NewClient())
}

// withClient returns a fixture that accesses the same data through c.
func (f fixture) withClient(c *weibo.Client) fixture {
	return fixture{account.New(c), weibo.NewUser(c), feed.New(c), c, f.t, f.db}
}

// newInterceptor returns an interceptor whose client has already checked the stored
// format, so that its hook sees only the commands of the call under test.
func (f fixture) newInterceptor() *redistest.Interceptor {
	interceptor := f.db.NewInterceptor()
	newResult(weibo.NewRelationShip(interceptor.Client).IsFollowing(ctx, lin, mei)).Must(f.t)
	return interceptor
}

func forEachFixture(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	redistest.ForEachBackend(t, func(t *testing.T, db *redistest.DB) { test(t, newFixture(t, db)) })
}

// createAccount signs up as name, with the email name@example.com and the password "old".
func (f fixture) createAccount(name string) weibo.UserInfo {
	f.t.Helper()
	id, err := f.users.Create(ctx, name, name+"@example.com", "old")
	require.NoError(f.t, err)
	return weibo.UserInfo{ID: id, Name: name, Email: name + "@example.com"}
}

// makeArgon2idHash returns a minimum-cost hash as another library would compute it.
func makeArgon2idHash(password string, laneCount uint8, keyBytes uint32) string {
	salt, memoryKiB, encode := []byte("some salt"), 8*uint32(laneCount), base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=1,p=%d$%s$%s", memoryKiB, laneCount, encode(salt),
		encode(argon2.IDKey([]byte(password), salt, 1, memoryKiB, laneCount, keyBytes)))
}
