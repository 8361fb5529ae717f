package user

import (
	"context"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/validate"
)

var setPassword = scripts.MustLoad("set_password")

// Login returns the account that has email and plainPassword, or ErrBadCredentials.
func (s *Service) Login(ctx context.Context, email validate.Identity, plainPassword string) (Account, error) {
	accounts, err := s.FindAccounts(ctx, Email, email)
	if err != nil {
		return Account{}, err
	}
	if accounts == nil {
		accounts = []Account{{}} // no password matches it, but verifying takes as long
	}
	for _, account := range accounts {
		isMatch, needsRehash, err := s.Cost.Verify(ctx, account.passwordHash, plainPassword)
		if err != nil {
			return Account{}, err
		}
		if isMatch && needsRehash {
			_ = s.rehashPassword(ctx, account, plainPassword) // the next login retries
		}
		if isMatch {
			return account, nil
		}
	}
	return Account{}, errs.ErrBadCredentials
}

// rehashPassword replaces the hash of account, unless its password has changed since it was read.
func (s *Service) rehashPassword(ctx context.Context, account Account, plainPassword string) error {
	newHash, err := s.Cost.Hash(ctx, plainPassword)
	if err == nil {
		_, err = s.Client.ExecOne(ctx, setPassword.Call(s.Prefix.Key(keys.User, account.ID), account.passwordHash, newHash))
	}
	return err
}
