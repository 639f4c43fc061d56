package sql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

func newPostgresConfig(address *url.URL) (*pgconn.Config, error) {
	// The password is set after parsing, because parse errors quote the URL.
	redactedURL := *address
	redactedURL.Scheme, redactedURL.User = "postgres", url.User(address.User.Username())
	redactedURL.Path = cmp.Or(redactedURL.Path, "/")
	if query := address.Query(); address.Hostname() == "" && !query.Has("host") && query.Has("hostaddr") {
		redactedURL.RawQuery += "&host=" + url.QueryEscape(query.Get("hostaddr"))
	}
	config, err := pgconn.ParseConfig(redactedURL.String())
	if err != nil {
		_, cause, _ := strings.Cut(err.Error(), "`: ") // the part after the quoted URL
		return nil, fmt.Errorf("%w: %w", errDSN, redactPassword(errors.New(cause), address))
	}
	if password, _ := address.User.Password(); password != "" {
		config.Password = password
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, applyClientOptions(config)
}

// applyClientOptions handles the options that libpq interprets itself. pgconn would send them to the server, which
// rejects them.
func applyClientOptions(config *pgconn.Config) error {
	takeOption := func(name string) string {
		value := config.RuntimeParams[name]
		delete(config.RuntimeParams, name)
		return value
	}
	takeInteger := func(name string) int {
		value, _ := strconv.Atoi(takeOption(name)) // zero selects the default
		return value
	}
	config.RuntimeParams["application_name"] = cmp.Or(
		takeOption("application_name"), takeOption("fallback_application_name"), "patchbay")
	if takeOption("gssencmode") == "require" {
		return errors.New("gssencmode=require is not supported; use sslmode=verify-full")
	}
	for _, name := range []string{"tcp_user_timeout", "sslcompression", "gsslib", "load_balance_hosts"} {
		takeOption(name) // tuning that no result depends on
	}

	dialer := &net.Dialer{Timeout: config.ConnectTimeout, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   takeOption("keepalives") != "0",
		Idle:     time.Duration(takeInteger("keepalives_idle")) * time.Second,
		Interval: time.Duration(takeInteger("keepalives_interval")) * time.Second,
		Count:    takeInteger("keepalives_count"),
	}}
	if !dialer.KeepAliveConfig.Enable {
		dialer.KeepAlive = -1
	}
	config.DialFunc = dialer.DialContext

	if hostAddress := takeOption("hostaddr"); hostAddress != "" {
		if net.ParseIP(hostAddress) == nil {
			return errors.New("hostaddr must be one IP address")
		}
		config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{hostAddress}, nil }
	}
	return nil
}
