package keys_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/keys"
)

const prefix keys.Prefix = "app"

func TestKey_MatchesStoredNames(t *testing.T) {
	for expected, actual := range map[string]string{
		"app::user::{7}":                                 prefix.Key(keys.User, 7),
		"app::user::{7}::home":                           prefix.Key(keys.Inbox, 7),
		"app::user::{7}::large":                          prefix.Key(keys.PullMode, 7),
		"app::user::7::personal_timeline":                prefix.Key(keys.PersonalTimeline, 7),
		"app::outbox::{app::user::7::personal_timeline}": prefix.Key(keys.Outbox, 7),
		"app::message::{7}::view":                        prefix.Key(keys.MessageCache, 7),
		"app::comment::{7}::written":                     prefix.Key(keys.Comment.CommitMarker(), 7),
		"app::comment::{7}::likes":                       prefix.Key(keys.Comment.WithSuffix(keys.Likes), 7),
		"app::clock::message":                            prefix.IDGenerator(keys.Message),
		"app::journal::post":                             prefix.Journal("post", 0),
		"app::journal::post::3":                          prefix.Journal("post", 3),
		"app::events::{3}::state":                        prefix.EventState(3),
	} {
		assert.Equal(t, expected, actual)
	}
}

func TestParse_ReversesKeyAndKeys(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, p := range []keys.Prefix{prefix, "v2::{9}", keys.Prefix(strings.Repeat("long1", 40))} {
		for _, template := range []keys.Template{keys.User, keys.Fans, keys.CustomTimeline, keys.Outbox, keys.Likes, keys.Comment, keys.Topic} {
			ids := []int64{1, math.MaxInt64}
			for range 50 {
				ids = append(ids, 1+random.Int64N(1<<random.IntN(63)))
			}
			batchKeys := p.Keys(template, ids)
			for i, id := range ids {
				require.Equal(t, p.Key(template, id), batchKeys[i])
				actualTemplate, actualID := p.Parse(batchKeys[i])
				require.Equal(t, template, actualTemplate, batchKeys[i])
				require.Equal(t, id, actualID)
			}
		}
	}
}

func TestParse_ReturnsZeroValuesWithoutValidID(t *testing.T) {
	for _, key := range []string{prefix.Emails(), prefix.PullLog(), "app::user::{0}", "app::user::{9223372036854775808}"} {
		template, id := prefix.Parse(key)
		assert.Zero(t, template, key)
		assert.Zero(t, id, key)
	}
}

func TestPattern_EscapesGlobCharacters(t *testing.T) {
	assert.Equal(t, `a\*b\?\[c\]\\::*`, keys.Prefix(`a*b?[c]\`).Pattern())
}

// The expected values come from the SHA-256 test vector for "abc" in FIPS 180.
func TestHashTopicAndLegacyRequest_UseSHA256Prefix(t *testing.T) {
	assert.Equal(t, int64(0xba7816bf8f01cfea>>1), keys.HashTopic("abc"))
	assert.Equal(t, "app::user::{7}::request::message::ba7816bf8f01cfea414140de5dae2223", prefix.LegacyRequest(7, keys.Message, "abc"))
}

func TestHasKind_IgnoresSuffixAndHashTag(t *testing.T) {
	assert.True(t, keys.PersonalTimeline.HasKind(keys.User))
	assert.True(t, keys.Comments.HasKind(keys.Message))
	assert.False(t, keys.Comments.HasKind(keys.Comment))
	assert.False(t, keys.Commented.HasKind(keys.Comments))
}
