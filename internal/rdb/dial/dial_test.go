package dial

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb/command"
)

func TestParseURL(t *testing.T) {
	for url, expected := range map[string]urlConfig{
		"redis://":                      {addresses: []string{"localhost:6379"}},
		" VALKEYS://a, b:1/2\n":         {addresses: []string{"a:6379", "b:1"}, database: 2, hasDatabase: true, usesTLS: true},
		"redis://p%40ss@[::1]:7":        {addresses: []string{"[::1]:7"}, password: "p@ss"},
		"redis://u:p@[fe80::1%25eth0]/": {addresses: []string{"[fe80::1%eth0]:6379"}, username: "u", password: "p"},
		"redis://a/0":                   {addresses: []string{"a:6379"}, hasDatabase: true},
		"UNIX:///run/my%20redis.sock":   {addresses: []string{"/run/my redis.sock"}, isUnixSocket: true},
		"unix://u:p%2F@/redis.sock":     {addresses: []string{"/redis.sock"}, isUnixSocket: true, username: "u", password: "p/"},
		"redis+sentinel://a,b/main/3":   {addresses: []string{"a:26379", "b:26379"}, primaryName: "main", database: 3, hasDatabase: true},
	} {
		actual, err := parseURL(url)
		require.NoError(t, err, url)
		assert.Equal(t, expected, actual, url)
	}
}

func TestNewDialer_InvalidURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{"secret", "redis://a:secret", "redis://a/secret", "redis://a?secret", "redis://secret:@a", "redis+sentinel://:secret@a",
		"unix://secret", "unix://secret/a", "unix://:a/secret@/b", "unix:///secret@/b", "unix:///a?secret", "unix://:secret%zz@/a", "unix:///"} {
		_, err := NewDialer(url, Config{})
		require.ErrorIs(t, err, errs.ErrInvalid, url)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestReadDialSettings(t *testing.T) {
	tlsConfig := new(tls.Config)
	settings, err := readDialSettings([]redis.DialOption{
		redis.DialUsername("overridden"), redis.DialUsername("app"), redis.DialPassword("secret"),
		redis.DialTLSConfig(tlsConfig), redis.DialConnectTimeout(time.Second),
	})
	require.NoError(t, err)
	assert.Equal(t, "app", settings.username)
	assert.Equal(t, "secret", settings.password)
	assert.Same(t, tlsConfig, settings.tlsConfig)
	assert.Equal(t, time.Second, settings.netDialer.Timeout)

	_, err = readDialSettings([]redis.DialOption{{}})
	assert.ErrorContains(t, err, "zero redis.DialOption")
}

func TestRedactPassword(t *testing.T) {
	err := redactPassword(redis.Error("ERR unknown command 'AUTH', with args beginning with: 'secret'"))
	assert.EqualError(t, err, "ERR unknown command 'AUTH'")
}

// startFakeServer returns a dial option for an in-memory server that replies OK to every
// command. It sends the password of each AUTH to passwords.
func startFakeServer(passwords chan<- string) redis.DialOption {
	return redis.DialNetDial(func(string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			for conn := redis.NewConn(server, 0, 0); ; {
				words, err := redis.Strings(conn.Receive())
				if err != nil {
					return
				}
				if words[0] == "AUTH" {
					passwords <- words[len(words)-1]
				}
				_, _ = server.Write([]byte("+OK\r\n")) // a failure ends the next Receive
			}
		}()
		return client, nil
	})
}

func TestNewNode_ProvidedCredentialsAreUsedForUnderTwoMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		passwords := make(chan string, 100)
		dialer, err := NewDialer("redis://app:@host", Config{
			Options: []redis.DialOption{startFakeServer(passwords)},
			CredentialsProvider: func(context.Context) (string, string, error) {
				return "app", time.Now().Format(time.RFC3339), nil
			},
		})
		require.NoError(t, err)
		node := dialer.NewNode("host:6379")
		defer node.Close()
		var issuedAt time.Time
		dialCount := 0
		for range 600 { // ten minutes on the fake clock
			_, err := node.ExecDirect(t.Context(), command.New("GET", "key"))
			require.NoError(t, err)
			if len(passwords) > 0 {
				dialCount++
				issuedAt, err = time.Parse(time.RFC3339, <-passwords)
				require.NoError(t, err)
			}
			require.Less(t, time.Since(issuedAt), 2*time.Minute)
			time.Sleep(time.Second)
		}
		assert.Equal(t, 7, dialCount)
	})
}

func TestBufferedConn_WriteTimesOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // never reads
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	dialer, err := NewDialer("redis://"+listener.Addr().String(), Config{Options: []redis.DialOption{redis.DialWriteTimeout(20 * time.Millisecond)}})
	require.NoError(t, err)
	node := dialer.NewNode(listener.Addr().String())
	defer node.Close()
	_, err = node.ExecDirect(t.Context(), command.New("SET", "key", strings.Repeat("x", 32<<20)))
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.ErrorContains(t, err, "write tcp")
}
