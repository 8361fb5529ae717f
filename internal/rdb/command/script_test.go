package command

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newTestFS(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for path, text := range texts {
		files[path] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func newTestSet(texts map[string]string, imports ...*ScriptSet) *ScriptSet {
	return NewScriptSet(newTestFS(texts), imports...)
}

func newScriptText(keyNames, argNames, body string) string {
	return "-- A test script.\n--@keys " + keyNames + "\n--@args " + argNames + "\n--@returns a test value\n" + body
}

// evalOnMiniredis runs a script call on a new server.
func evalOnMiniredis(t *testing.T, call Command) (any, error) {
	conn, err := redis.Dial("tcp", miniredis.RunT(t).Addr())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	call, _ = call.WithSource()
	name, args := call.Encode(nil)
	return conn.Do(name, args...)
}

func TestMustLoad_BindsNamesAndResolvesIncludesTransitively(t *testing.T) {
	base := newTestSet(map[string]string{"lua/include/quote.lua": "-- Quotes.\nlocal function quote(text) return '<' .. text .. '>' end"})
	middle := newTestSet(map[string]string{
		"lua/include/pair.lua": "-- Pairs.\n--@include quote\nlocal function pair(a, b) return quote(a) .. quote(b) end",
	}, base)
	script := newTestSet(map[string]string{
		"lua/echo.lua": newScriptText("a b", "x y", "--@include pair quote\nreturn pair(a, b) .. quote(x) .. y"),
	}, middle).MustLoad("echo")

	actual, err := redis.String(evalOnMiniredis(t, script.Call("1", "2", "3", "4")))
	require.NoError(t, err)
	assert.Equal(t, "<1><2><3>4", actual)
	assert.Equal(t, 1, strings.Count(script.source.(string), "function quote"))
	assert.NotContains(t, script.source, "--")
}

func TestMustLoad_PanicsOnInvalidFile(t *testing.T) {
	includes := newTestSet(map[string]string{
		"lua/include/first.lua":  "-- First.\n--@include second\n",
		"lua/include/second.lua": "-- Second.\n--@include first\n",
	})
	for text, expected := range map[string]string{
		"return 1":                                    "the header must have a description",
		"-- Text.\n--@returns 1\nreturn 1":            "the header must have @keys and @returns",
		"-- Text.\n--@keys key\nreturn 1":             "the header must have @keys and @returns",
		"-- Text.\n--@key key\nreturn 1":              "unknown directive --@key",
		newScriptText("key", "", "--@include absent"): "include absent: not found in the script set or its imports",
		newScriptText("key", "", "--@include first"):  "include first: include second: include first: cyclic @include",
	} {
		set := newTestSet(map[string]string{"lua/bad.lua": text}, includes)
		assert.PanicsWithError(t, "load script bad: "+expected, func() { set.MustLoad("bad") })
	}
	assert.Panics(t, func() { includes.MustLoad("absent") })
}

func TestStripComments(t *testing.T) {
	for text, expected := range map[string]string{
		"a = 1 -- it's one\nb = 2":      "a = 1\nb = 2",
		`a = '--' .. "--\"--" -- "text`: `a = '--' .. "--\"--"`,
		"a = [[--\n]] --[[ x\ny ]] + b": "a = [[--\n]]  + b",
		"a = b[c[1]] --\nd --[1]\ne":    "a = b[c[1]]\nd\ne",
	} {
		assert.Equal(t, expected, stripComments(text))
	}
}

func TestValidate_NamesScriptAndCounts(t *testing.T) {
	script := newTestSet(map[string]string{"lua/put.lua": newScriptText("key", "value", "return 1")}).MustLoad("put")
	assert.NoError(t, script.Call("k", "v").Validate())
	assert.EqualError(t, script.Call().Validate(), "script put: expected 2 keys and arguments, got 0")
	assert.EqualError(t, script.Call("k", "v", "w").AllowOOM().Validate(), "script put: expected 2 keys and arguments, got 3")
}

func TestJoin(t *testing.T) {
	set := newTestSet(map[string]string{
		"lua/include/count.lua": "-- Counts.\nlocal count\ndo\nlocal n = 0\nfunction count() n = n + 1 return n end\nend",
		"lua/count.lua":         newScriptText("key", "", "--@include count\nreturn count()"),
		"lua/echo.lua":          newScriptText("a b", "x", "return {a, b, x}"),
		"lua/stop.lua":          newScriptText("key", "status", "return status"),
		"lua/none.lua":          newScriptText("key", "", ""),
		"lua/fail.lua":          newScriptText("key", "", "return redis.error_reply('ERR failed')"),
	})
	count, echo, stop := set.MustLoad("count").Call("k"), set.MustLoad("echo"), set.MustLoad("stop").Call("k", "missing")
	evalJoined := func(steps ...Command) (any, error) {
		joined, err := Join(steps)
		if err != nil {
			return nil, err
		}
		return evalOnMiniredis(t, joined)
	}
	for name, test := range map[string]struct {
		steps    []Command
		expected []any
	}{
		"one step":         {[]Command{count}, []any{int64(1)}},
		"shared include":   {[]Command{count, count.AllowOOM()}, []any{int64(1), int64(2)}},
		"string stops":     {[]Command{count, stop, count}, []any{int64(1), []byte("missing")}},
		"nil continues":    {[]Command{set.MustLoad("none").Call("k"), count}, []any{nil, int64(1)}},
		"plain commands":   {[]Command{New("GET", "k"), New("INCRBY", "k", "7").AllowOOM(), New("GET", "k"), count}, []any{nil, int64(7), []byte("7")}},
		"keys before args": {[]Command{echo.Call("a", "b", "c"), echo.Call("d", "e", "f")}, []any{toBulkList("a b c"), toBulkList("d e f")}},
	} {
		actual, err := evalJoined(test.steps...)
		require.NoError(t, err, name)
		assert.Equal(t, test.expected, actual, name)
	}

	_, err := evalJoined(set.MustLoad("fail").Call("k"), count)
	assert.ErrorContains(t, err, "failed")
	_, err = evalJoined(count, echo.Call("a"))
	assert.EqualError(t, err, "script echo: expected 3 keys and arguments, got 1")
	_, err = evalJoined(count, NewTime("k"))
	assert.EqualError(t, err, "step 1: expected a command on a key or a call of a loaded script, got TIME k")
	_, err = evalJoined()
	assert.EqualError(t, err, "expected at least 1 step, got 0")
}

func toBulkList(words string) (list []any) {
	for word := range strings.FieldsSeq(words) {
		list = append(list, []byte(word))
	}
	return list
}
