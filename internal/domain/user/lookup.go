package user

import (
	"context"

	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/validate"
)

var getKeyOwners = scripts.MustLoad("get_key_owners")

// FindAccounts returns the accounts that have a name or an email. There are two only if they were
// distinct in format 1, and then the owner of the legacy key is first.
func (s *Service) FindAccounts(ctx context.Context, field Field, value validate.Identity) ([]Account, error) {
	owners, err := s.Client.ExecOne(ctx, command.New("HMGET", uniqueFields[field].getIndexKey(s.Prefix), value.LegacyCanonical, value.Canonical))
	if err != nil {
		return nil, err
	}
	return s.loadMatchingAccounts(ctx, field, value, owners)
}

// loadMatchingAccounts returns those of the two owners whose field equals value. It reads ID 0 in
// place of an absent owner, so that its duration does not reveal whether there is one.
func (s *Service) loadMatchingAccounts(ctx context.Context, field Field, value validate.Identity, owners command.Reply) (matches []Account, err error) {
	var ids [2]int64
	for i := range ids {
		if owners.At(i).IsNil() {
			continue
		}
		if ids[i], err = owners.At(i).ParseInt(); err != nil {
			return nil, err
		}
	}
	if ids[1] == ids[0] {
		ids[1] = 0
	}
	accounts, err := s.loadAccounts(ctx, ids[:]...)
	for _, account := range accounts {
		if account.exists && account.identity.normalize(field).Canonical == value.Canonical {
			matches = append(matches, account)
		}
	}
	return matches, err
}

// CheckAvailability returns ErrEmailTaken or ErrNameTaken if an account has email or name.
func (s *Service) CheckAvailability(ctx context.Context, name, email validate.Identity) error {
	values := [...]validate.Identity{Name: name, Email: email}
	replies, err := s.Client.ExecOne(ctx, getKeyOwners.Call(s.Prefix.Names(), s.Prefix.Emails(),
		name.LegacyCanonical, name.Canonical, email.LegacyCanonical, email.Canonical))
	if err != nil {
		return err
	}
	for _, field := range []Field{Email, Name} {
		owners := replies.At(int(field))
		var legacyMatches []Account
		if owners.At(1).IsNil() && !owners.At(0).IsNil() {
			if legacyMatches, err = s.loadMatchingAccounts(ctx, field, values[field], owners); err != nil {
				return err
			}
		}
		if !owners.At(1).IsNil() || legacyMatches != nil {
			return uniqueFields[field].errTaken
		}
	}
	return nil
}

// ScanAccounts calls visit with every account that exists throughout, possibly twice, until it returns an error.
func (s *Service) ScanAccounts(ctx context.Context, visit func(Account) error) error {
	return s.Client.ScanAcrossFailovers(ctx, "HSCAN", s.Prefix.Identities(), func(pairs command.Reply) error {
		ids := make([]int64, pairs.Len()/2)
		for i := range ids {
			ids[i], _ = pairs.At(2 * i).ParseInt() // a corrupt field gives 0, which has no account
		}
		accounts, err := s.loadAccounts(ctx, ids...)
		for i := 0; i < len(accounts) && err == nil; i++ {
			if accounts[i].exists {
				err = visit(accounts[i])
			}
		}
		return err
	})
}
