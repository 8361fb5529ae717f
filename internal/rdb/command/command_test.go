package command

import (
	"errors"
	"math"
	"strconv"
	"testing"
	"testing/quick"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncode(t *testing.T) {
	script := newTestSet(map[string]string{"lua/get.lua": newScriptText("key", "field", "return 1")}).MustLoad("get")
	withSource, _ := script.Call("k", "f").WithSource()
	for _, test := range []struct {
		cmd      Command
		expected []any
	}{
		{New("SET", "k", "v"), []any{"SET", "k", "v"}},
		{NewMGet([]string{"a", "b"}), []any{"MGET", "a", "b"}},
		{NewTime("k"), []any{"TIME"}},
		{script.Call("k", "f"), []any{"EVALSHA", script.hash, 1, "k", "f"}},
		{withSource, []any{"EVAL", script.source, 1, "k", "f"}},
	} {
		name, args := test.cmd.Encode(nil)
		assert.Equal(t, test.expected, append([]any{name}, args...))
		assert.LessOrEqual(t, len(args), test.cmd.CountEncodedArgs())
	}
}

func TestAllowOOM_RunsCommandInScript(t *testing.T) {
	call, isScript := New("INCRBY", "k", "2").AllowOOM().WithSource()
	assert.True(t, isScript)
	assert.Regexp(t, `(?s)PERSIST.*INCRBY`, call.script.source)
	actual, err := evalOnMiniredis(t, call)
	assert.NoError(t, err)
	assert.EqualValues(t, 2, actual)
}

func TestString_OmitsArguments(t *testing.T) {
	script := newTestSet(map[string]string{"lua/put.lua": newScriptText("key", "text", "return 1")}).MustLoad("put")
	assert.Equal(t, "SET k", New("SET", "k", "private").String())
	assert.Equal(t, "script put on k", script.Call("k", "private").String())
}

func TestReply_AccessorOfAnotherTypeReturnsZeroValue(t *testing.T) {
	list := NewReply([]any{int64(2), []byte("text"), nil})
	assert.Equal(t, 3, list.Len())
	assert.True(t, list.At(0).Bool())
	assert.Empty(t, list.At(0).Text())
	assert.Equal(t, "text", list.At(1).Text())
	assert.Zero(t, list.At(1).Int())
	assert.True(t, list.Last().IsNil())
	assert.True(t, list.At(3).IsNil())
	assert.True(t, NewReply([]any{}).Last().IsNil())
	assert.NoError(t, list.Err())
}

func TestErrorCode(t *testing.T) {
	for message, expected := range map[string]string{
		"MOVED 1 host:1": "MOVED",
		"ERR Error running script (call to f_1a): @user_script:3: @user_script: 3: -READONLY You can't write": "READONLY",
		"ERR Error running script (call to f_1a): @user_script:3: attempt to index nil":                       "ERR",
	} {
		reply := NewReply(redis.Error(message))
		assert.Equal(t, expected, reply.ErrorCode())
		assert.Equal(t, expected == "READONLY", reply.IsNotPrimary())
	}
	assert.Empty(t, NewReply(errors.New("READONLY not from Redis")).ErrorCode())
}

func TestParseInt(t *testing.T) {
	require.NoError(t, quick.Check(func(value int64) bool {
		actual, err := NewReply([]byte(FormatInt(value))).ParseInt()
		return value < 0 && err != nil || actual == value && err == nil
	}, nil))
	for _, text := range []string{"", "+1", "-0", "1.0", " 1", "1_0", strconv.FormatUint(math.MaxInt64+1, 10)} {
		_, err := NewReply([]byte(text)).ParseInt()
		assert.ErrorContains(t, err, strconv.Quote(text))
	}
}

func TestParseScore(t *testing.T) {
	for text, expected := range map[string]int64{"0": 0, "1700000000000001": 1700000000000001, "1.7e+15": 1.7e15} {
		actual, err := NewReply([]byte(text)).ParseScore()
		require.NoError(t, err)
		assert.Equal(t, expected, actual)
	}
	for _, text := range []string{"", "-1", "inf", "nan", "1e30"} {
		_, err := NewReply([]byte(text)).ParseScore()
		assert.ErrorContains(t, err, "out of range", text)
	}
}

func TestAppendIDs(t *testing.T) {
	ids, err := AppendIDs([]int64{1}, NewReply([]any{[]byte("2"), []byte("3")}))
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2, 3}, ids)
	_, err = AppendIDs([]int64{}, NewReply([]any{[]byte("x")}))
	assert.ErrorContains(t, err, `"x"`)
}
