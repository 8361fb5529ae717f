package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/weibo/weibo/internal/errs"
	"github.com/weibo/weibo/internal/rdb/command"
	"github.com/weibo/weibo/internal/rdb/pipeline"
)

// DefaultTimeout applies to each of connecting, the TLS handshake, a write and a read.
const DefaultTimeout = 5 * time.Second

// maxProvidedConnectionAge retires the connections that used a CredentialsProvider. It
// leaves a round trip that starts at this age 30 seconds to end within two minutes.
const maxProvidedConnectionAge = 90 * time.Second

// A CredentialsProvider returns the credentials for one new connection.
type CredentialsProvider func(context.Context) (username, password string, err error)

// A Config is the caller's settings beyond the URL.
type Config struct {
	Options             []redis.DialOption
	CredentialsProvider CredentialsProvider // if not nil, it overrides the URL's credentials
}

// A Dialer creates the nodes of one client.
type Dialer struct {
	url         urlConfig
	baseOptions []redis.DialOption // the defaults, then the caller's
	urlOptions  []redis.DialOption // the URL's credentials and database, which override baseOptions
	settings    dialSettings       // the result of both
	provider    CredentialsProvider
	admission   *pipeline.Admission
}

// NewDialer parses url. It performs no I/O.
func NewDialer(url string, config Config) (*Dialer, error) {
	parsed, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	dialer := &Dialer{url: parsed, urlOptions: getURLOptions(parsed), provider: config.CredentialsProvider, admission: pipeline.NewAdmission()}
	dialer.baseOptions = append([]redis.DialOption{
		redis.DialConnectTimeout(DefaultTimeout), redis.DialTLSHandshakeTimeout(DefaultTimeout),
		redis.DialReadTimeout(DefaultTimeout), redis.DialWriteTimeout(DefaultTimeout),
	}, config.Options...)
	if parsed.usesTLS {
		dialer.baseOptions = append(dialer.baseOptions, redis.DialUseTLS(true))
	}
	dialer.settings, err = readDialSettings(slices.Concat(dialer.baseOptions, dialer.urlOptions))
	if err != nil {
		return nil, err
	}
	if dialer.provider == nil && isPasswordMissing(dialer.settings.username, dialer.settings.password) {
		return nil, errs.NewInvalid("url", "must give a password with its user, or Redis would authenticate the client as its default user")
	}
	dialer.baseOptions = append(dialer.baseOptions, getBufferOptions(dialer.settings)...)
	return dialer, nil
}

// isPasswordMissing reports whether redigo would skip AUTH although a user is named.
func isPasswordMissing(username, password string) bool {
	return username != "" && username != "default" && password == ""
}

func getURLOptions(url urlConfig) (options []redis.DialOption) {
	// Behind Sentinel, credentials in the caller's options are only for the sentinels.
	usesSentinel := url.primaryName != ""
	if url.username != "" || usesSentinel {
		options = append(options, redis.DialUsername(url.username))
	}
	if url.password != "" || usesSentinel {
		options = append(options, redis.DialPassword(url.password))
	}
	if url.hasDatabase {
		options = append(options, redis.DialDatabase(url.database))
	}
	return options
}

// Seeds returns the addresses in the URL.
func (d *Dialer) Seeds() []string { return d.url.addresses }

// PrimaryName returns the name under which the seeds monitor a primary, or "" if
// they are not sentinels.
func (d *Dialer) PrimaryName() string { return d.url.primaryName }

// NewNode returns a node for address, with a new pool.
func (d *Dialer) NewNode(address string) *pipeline.Node {
	dial := d.dialServer
	if d.url.primaryName != "" {
		dial = d.dialMonitoredPrimary
		if slices.Contains(d.url.addresses, address) {
			dial = d.dialSentinel
		}
	}
	config := pipeline.Config{
		Address:   address,
		Dial:      func(ctx context.Context) (redis.Conn, error) { return dial(ctx, address) },
		Admission: d.admission,
	}
	if d.provider != nil {
		config.MaxConnectionAge = maxProvidedConnectionAge
	}
	return pipeline.NewNode(config)
}

// getServerOptions returns the options for one new connection to a data node.
func (d *Dialer) getServerOptions(ctx context.Context) ([]redis.DialOption, error) {
	options := slices.Concat(d.baseOptions, d.urlOptions)
	if d.provider == nil {
		return options, nil
	}
	ctx, cancel := context.WithTimeout(ctx, DefaultTimeout)
	defer cancel()
	username, password, err := d.provider(ctx)
	if err != nil {
		return nil, fmt.Errorf("credentials provider: %w", err)
	}
	if isPasswordMissing(username, password) {
		return nil, errors.New("credentials provider: got a username and an empty password")
	}
	return append(options, redis.DialUsername(username), redis.DialPassword(password)), nil
}

// dialServer connects to a data node. From a node that is not a seed, it also accepts
// a certificate for a seed's host, as managed clusters announce IP addresses.
func (d *Dialer) dialServer(ctx context.Context, address string) (redis.Conn, error) {
	options, err := d.getServerOptions(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := d.dialWithOptions(ctx, address, options)
	var mismatch x509.HostnameError
	if !errors.As(err, &mismatch) || slices.Contains(d.url.addresses, address) {
		return conn, err
	}
	tlsConfig := new(tls.Config)
	if d.settings.tlsConfig != nil {
		tlsConfig = d.settings.tlsConfig.Clone()
	}
	for _, seed := range d.url.addresses {
		host, _, _ := net.SplitHostPort(seed)
		if tlsConfig.ServerName == "" && mismatch.Certificate.VerifyHostname(host) == nil {
			tlsConfig.ServerName = host
			return d.dialWithOptions(ctx, address, append(options, redis.DialTLSConfig(tlsConfig)))
		}
	}
	return nil, err
}

// dialMonitoredPrimary connects to the address that a sentinel named, and rejects a
// replica, which may have no data. HELLO reports the role without permission for ROLE.
func (d *Dialer) dialMonitoredPrimary(ctx context.Context, address string) (redis.Conn, error) {
	conn, err := d.dialServer(ctx, address)
	if err != nil {
		return nil, err
	}
	hello, err := redis.DoContext(conn, ctx, "HELLO", "2")
	if err == nil && command.NewReply(hello).GetField("role").Text() == "replica" {
		err = fmt.Errorf("%s is a replica, expected a primary", address)
	}
	if err != nil {
		_ = conn.Close() // err is the cause
		return nil, err
	}
	return conn, nil
}

// dialSentinel tries the credentials of the caller's options, those of the primary, and
// none: a sentinel may have its own password, its primary's, or no password.
func (d *Dialer) dialSentinel(ctx context.Context, address string) (redis.Conn, error) {
	conn, optionsErr := d.trySentinelCredentials(ctx, address, d.baseOptions)
	if !isErrorReply(optionsErr) {
		return conn, optionsErr
	}
	options, err := d.getServerOptions(ctx)
	if err != nil {
		return nil, err
	}
	conn, primaryErr := d.trySentinelCredentials(ctx, address, options)
	if !isErrorReply(primaryErr) {
		return conn, primaryErr
	}
	conn, err = d.trySentinelCredentials(ctx, address, append(options, redis.DialPassword("")))
	if err != nil {
		return nil, errors.Join(optionsErr, primaryErr, err)
	}
	return conn, nil
}

// trySentinelCredentials returns a connection only if it may query the primary's address.
// A PING would not show that, because the default user may be limited to PING.
func (d *Dialer) trySentinelCredentials(ctx context.Context, address string, options []redis.DialOption) (redis.Conn, error) {
	conn, err := d.dialWithOptions(ctx, address, append(slices.Clip(options), redis.DialDatabase(0)))
	if err != nil {
		return nil, err
	}
	if _, err := redis.DoContext(conn, ctx, "SENTINEL", "get-master-addr-by-name", d.url.primaryName); err != nil {
		_ = conn.Close() // err is the cause
		return nil, err
	}
	return conn, nil
}

func isErrorReply(err error) bool { return errors.As(err, new(redis.Error)) }

// dialWithOptions returns as soon as ctx ends, although redigo's TLS handshake ignores it.
func (d *Dialer) dialWithOptions(ctx context.Context, address string, options []redis.DialOption) (redis.Conn, error) {
	// attemptCtx has no deadline, so the attempt cannot time out just before ctx does.
	attemptCtx, cancel := context.WithCancel(context.Background())
	defer cancel()
	network := "tcp"
	if d.url.isUnixSocket && address == d.url.addresses[0] {
		network = "unix"
	}
	var conn redis.Conn
	dialed := make(chan error)
	go func() {
		var err error
		conn, err = redis.DialContext(attemptCtx, network, address, options...)
		select {
		case dialed <- err:
		case <-attemptCtx.Done():
			if err == nil {
				_ = conn.Close() // the caller has returned
			}
		}
	}()
	select {
	case err := <-dialed:
		return conn, redactPassword(err)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// redactPassword removes the arguments that a server without AUTH quotes in its error.
func redactPassword(err error) error {
	var errorReply redis.Error
	if errors.As(err, &errorReply) {
		cause, _, _ := strings.Cut(string(errorReply), ", with args")
		return redis.Error(cause)
	}
	return err
}
