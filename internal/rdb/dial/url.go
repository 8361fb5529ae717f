package dial

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/weibo/weibo/internal/errs"
)

var (
	urlPattern          = regexp.MustCompile(`^(?i:(?:redis|valkey)(s?)(\+sentinel)?)://([^/?#]*@)?([^/?#@]*)(/[^?#@]*)?\??#?$`)
	unixURLPattern      = regexp.MustCompile(`^(?i:unix)://([^/?#]*@)?(/[^?#@]+)\??#?$`)
	hostPattern         = regexp.MustCompile(`^(?:\[([[:xdigit:]:.]+(?:%25[\w.-]+)?)\]|([\pL\pN_.-]*))(?::(\d{0,5}))?$`)
	serverPathPattern   = regexp.MustCompile(`^()(?:/(\d{0,9}))?$`)
	sentinelPathPattern = regexp.MustCompile(`^/([^/\s]+)(?:/(\d{0,9}))?$`)
)

// A urlConfig is a parsed URL.
type urlConfig struct {
	addresses          []string // host:port, or the path of a Unix socket
	primaryName        string   // set if addresses are sentinels
	database           int
	hasDatabase        bool
	usesTLS            bool
	isUnixSocket       bool
	username, password string
}

// newSyntaxError does not quote the URL, because a mistyped one can have its password in any part.
func newSyntaxError() error {
	return errs.NewInvalid("url", "must be redis[s]://[user:password@]host[:port][,...][/db], "+
		"redis[s]+sentinel://.../name[/db] or unix://.../path, with no query and the password percent-encoded")
}

func parseURL(text string) (urlConfig, error) {
	text = strings.TrimSpace(text)
	if match := unixURLPattern.FindStringSubmatch(text); match != nil {
		config, path, err := decodeUserInfoAndPath(match[1], match[2])
		config.addresses, config.isUnixSocket = []string{path}, true
		return config, err
	}
	match := urlPattern.FindStringSubmatch(text)
	if match == nil {
		return urlConfig{}, newSyntaxError()
	}
	tlsSuffix, sentinelSuffix, userInfo, hostList, path := match[1], match[2], match[3], match[4], match[5]
	pathPattern, defaultPort := serverPathPattern, "6379"
	if sentinelSuffix != "" {
		pathPattern, defaultPort = sentinelPathPattern, "26379"
	}
	config, path, err := decodeUserInfoAndPath(userInfo, path)
	pathMatch := pathPattern.FindStringSubmatch(path)
	if err != nil || pathMatch == nil {
		return urlConfig{}, newSyntaxError()
	}
	config.usesTLS, config.primaryName, config.hasDatabase = tlsSuffix != "", pathMatch[1], pathMatch[2] != ""
	config.database, _ = strconv.Atoi(pathMatch[2]) // 0 if absent
	config.addresses, err = parseHostList(hostList, defaultPort)
	return config, err
}

// decodeUserInfoAndPath returns a config with the credentials, and the decoded path. It leaves out the hosts,
// because net/url cannot parse a list of them.
func decodeUserInfoAndPath(userInfo, path string) (urlConfig, string, error) {
	decoded, err := url.Parse("//" + userInfo + "host" + path)
	if err != nil {
		return urlConfig{}, "", newSyntaxError()
	}
	password, hasPassword := decoded.User.Password()
	if !hasPassword { // redis-cli also takes user information without a colon for a password
		return urlConfig{password: decoded.User.Username()}, decoded.Path, nil
	}
	return urlConfig{username: decoded.User.Username(), password: password}, decoded.Path, nil
}

func parseHostList(hostList, defaultPort string) (addresses []string, err error) {
	for hostAndPort := range strings.SplitSeq(hostList, ",") {
		match := hostPattern.FindStringSubmatch(strings.TrimSpace(hostAndPort))
		if match == nil || match[0] == "" && hostList != "" {
			return nil, newSyntaxError()
		}
		ipv6Host := strings.Replace(match[1], "%25", "%", 1)
		port := cmp.Or(match[3], defaultPort)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, newSyntaxError()
		}
		addresses = append(addresses, net.JoinHostPort(cmp.Or(ipv6Host, match[2], "localhost"), port))
	}
	return addresses, nil
}
