package user

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weibo/weibo/internal/keys"
	"github.com/weibo/weibo/internal/rdb/command"
)

func TestGetQueuedPasswordHash_ReversesEncodeHashChanges(t *testing.T) {
	empty, spaced := "", " = two words\n"
	for _, passwordHash := range []string{"", "$argon2id$v=19$m=8,t=1,p=1$c2FsdA$a2V5"} {
		for _, metadata := range []*string{nil, &empty, &spaced} {
			assert.Equal(t, passwordHash, getQueuedPasswordHash("7 "+encodeHashChanges(passwordHash, metadata)))
		}
	}
	assert.Empty(t, encodeHashChanges("", nil))
}

func TestSelectReconcileStep_DeletesOnlyRejectedSignUp(t *testing.T) {
	s, values := &Service{Prefix: keys.Prefix("p")}, identity{Name: "Lin", Email: "lin@example.com"}
	existing := Account{ID: 1, identity: values, exists: true}
	pending := existing
	pending.isPending = true
	stored := command.NewReply([]byte(values.encode()))
	for _, test := range []struct {
		account        Account
		storedIdentity command.Reply
		nameCopy       string
		expectedScript string
		isFinal        bool
	}{
		{Account{ID: 1}, stored, "", "release_identity", false},
		{existing, command.Reply{}, "Lin", "reserve_identity", false},
		{existing, command.NewReply([]byte{}), "Lin", "delete_user", false},
		{pending, stored, "Lin", "copy_identity", false},
		{existing, stored, "Old", "copy_identity", false},
		{existing, stored, "Lin", "reserve_identity", true},
	} {
		step, isFinal := s.selectReconcileStep(test.account, test.storedIdentity, test.nameCopy)
		assert.Contains(t, step.String(), "script "+test.expectedScript+" ")
		assert.Equal(t, test.isFinal, isFinal, test.expectedScript)
	}
}
