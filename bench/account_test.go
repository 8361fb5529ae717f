package bench_test

import (
	"fmt"
	"testing"

	"github.com/weibo/weibo"
	"github.com/weibo/weibo/account"
	"github.com/weibo/weibo/bench/internal/fixture"
	"github.com/weibo/weibo/bench/internal/measure"
)

func BenchmarkAccounts(b *testing.B) {
	runMethod := func(name string, call func(f benchmarkFixture, i int) error) {
		runAtSizes(b, name, "accounts", []int{10, 50_000}, func(f benchmarkFixture) {
			f.AddAccounts(f.size)
			f.timeCalls(func(i int) error { return call(f, i) })
		})
	}
	user, hash := fixture.GetUserInfo(0), fixture.GenerateBcryptHash()
	runMethod("ByID", func(f benchmarkFixture, _ int) error { return getError(f.ByID(ctx, user.ID)) })
	runMethod("ByName", func(f benchmarkFixture, _ int) error { return getError(f.ByName(ctx, user.Name)) })
	runMethod("ByEmail", func(f benchmarkFixture, _ int) error { return getError(f.ByEmail(ctx, user.Email)) })
	runMethod("SetName", func(f benchmarkFixture, i int) error { return f.SetName(ctx, user.ID, fmt.Sprint("name", i)) })
	runMethod("SetEmail", func(f benchmarkFixture, i int) error { return f.SetEmail(ctx, user.ID, fmt.Sprint(i, "@example.org")) })
	runMethod("UpdateAccount", func(f benchmarkFixture, i int) error {
		name, email := fmt.Sprint("name", i), fmt.Sprint(i, "@example.org")
		return getError(f.UpdateAccount(ctx, user.ID, account.Update{Name: &name, Email: &email, Metadata: &name}))
	})
	runMethod("ScanAccounts", func(f benchmarkFixture, _ int) (err error) {
		for _, err = range f.ScanAccounts(ctx) { //nolint:revive // the scan is what is timed, and it ends at an error
		}
		return err
	})
	runMethod("Import", func(f benchmarkFixture, i int) error { return f.Import(ctx, fixture.GetUserInfo(f.size+i), hash) })
	runAtPasswordCosts(b, "SetPassword", func(c *weibo.Client, id weibo.UserID, _ int) error {
		return account.New(c).SetPassword(ctx, id, fixture.Password)
	})
	runAtSizes(b, "Delete", "fans", historySizes, func(f benchmarkFixture) {
		f.timeCallsWithSetup(func() {
			measure.Check(f.Import(ctx, weibo.UserInfo{ID: mainUser, Name: "Lin", Email: "lin@example.com"}, hash))
			f.AddHistory(mainUser, f.size)
		}, func(int) error { return f.Delete(ctx, mainUser) })
	})
}
