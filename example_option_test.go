package weibo_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo"
)

func ExampleWithPrefix() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithPrefix("myapp"))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if err := weibo.NewTimeline(c).CustomPush(ctx, 7, 1, time.Now()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.Keys())
	// Output: [myapp::user::7::custom_timeline]
}

// Any of redigo's dial options is accepted. These keep the password out of the URL,
// and shorten a timeout.
func ExampleWithDialOptions() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	server.RequireAuth("secret")

	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithDialOptions(redis.DialPassword("secret"), redis.DialReadTimeout(3*time.Second)))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(weibo.NewUniqueSet(c, "topics").Add(ctx, "golang"))
	// Output: true <nil>
}

// The lowest cost makes tests quick. It is too low for real passwords.
func ExampleWithPasswordCost() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	const memoryKiB, passes = 8, 1
	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithPasswordCost(memoryKiB, passes))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if _, err := weibo.NewUser(c).Create(ctx, "Lin", "lin@example.com", "correct horse"); err != nil {
		log.Fatal(err)
	}
	lin, err := weibo.NewUser(c).TryLogin(ctx, "lin@example.com", "correct horse")
	fmt.Println(lin.Name, err)
	// Output: Lin <nil>
}

// An observer gets the caller's context, so it can attribute each round trip to the
// request that made it.
func ExampleWithObserver() {
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	type counterKey struct{}
	countRoundTrip := func(ctx context.Context, _ weibo.RoundTrip) {
		if roundTrips, ok := ctx.Value(counterKey{}).(*int); ok {
			*roundTrips++
		}
	}
	c, err := weibo.Open(context.Background(), "redis://"+server.Addr(), weibo.WithObserver(countRoundTrip))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	// One request, which makes two calls.
	roundTrips := 0
	ctx := context.WithValue(context.Background(), counterKey{}, &roundTrips)
	if _, err := weibo.NewTimeline(c).CustomPaging(ctx, 1, 1, 20); err != nil {
		log.Fatal(err)
	}
	if _, err := weibo.NewRelationShip(c).IsFollowing(ctx, 1, 2); err != nil {
		log.Fatal(err)
	}
	fmt.Println(roundTrips, "round trips")
	// Output: 2 round trips
}

// The provider is called for each new connection, so it can return a token that expires.
func ExampleWithCredentialsProvider() {
	ctx := context.Background()
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	server.RequireUserAuth("app", "current-token")

	getCredentials := func(context.Context) (username, password string, err error) {
		return "app", "current-token", nil // a real provider returns its cloud SDK's cached token
	}
	c, err := weibo.Open(ctx, "redis://"+server.Addr(), weibo.WithCredentialsProvider(getCredentials))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(weibo.NewUniqueSet(c, "topics").Add(ctx, "golang"))
	// Output: true <nil>
}

// This client trusts a private certificate authority.
func ExampleWithTLSConfig() {
	ctx := context.Background()
	issuer := httptest.NewTLSServer(nil) // only for its self-signed certificate
	defer issuer.Close()
	server, err := miniredis.RunTLS(&tls.Config{Certificates: issuer.TLS.Certificates})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	c, err := weibo.Open(ctx, "rediss://"+server.Addr(), weibo.WithTLSConfig(&tls.Config{RootCAs: roots}))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(weibo.NewUniqueSet(c, "topics").Add(ctx, "golang"))
	// Output: true <nil>
}
