package sql

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// errDSN does not quote the DSN, because any part of a malformed one may be the password.
var errDSN = errors.New("the database is neither a SQLite file that exists nor a URL like " +
	"postgres://USER:PASSWORD@HOST:PORT/NAME or mysql://USER:PASSWORD@HOST:PORT/NAME")

func newDialect(ctx context.Context, cfg settings, opts builtin.Options) (*dialect, error) {
	dsn := cfg.sources[0]
	if isMemorySource(dsn) {
		return newMemoryDialect(ctx, cfg, opts)
	}
	scheme, rest, _ := strings.Cut(dsn, ":")
	scheme, _, _ = strings.Cut(strings.ToLower(scheme), "+") // postgresql+psycopg://
	switch scheme {
	case "postgres", "postgresql":
		address, err := parseURL(rest, "PGPASSWORD", opts)
		if err != nil {
			return nil, err
		}
		return newPostgresDialect(address, cfg)
	case "mysql", "mariadb":
		address, err := parseURL(rest, "MYSQL_PWD", opts)
		if err != nil {
			return nil, err
		}
		return newMySQLDialect(address, cfg, opts)
	case "sqlite", "sqlite3", "file":
		dsn = strings.TrimPrefix(rest, "//")
	}
	return newSQLiteFileDialect(dsn, cfg, opts)
}

// parseURL parses rest, the part of a URL after its scheme. Passwords often contain unescaped @, /, ? and #, so the
// credentials extend to the last @ that is not in a query parameter.
func parseURL(rest, passwordVariable string, opts builtin.Options) (*url.URL, error) {
	rest, ok := strings.CutPrefix(rest, "//")
	if !ok {
		return nil, errDSN
	}
	credentials := ""
	for at := strings.LastIndex(rest, "@"); at >= 0; at = strings.LastIndex(rest[:at], "@") {
		if !endsInQueryValue(rest[:at]) {
			credentials, rest = rest[:at], rest[at+1:]
			break
		}
	}
	address, err := url.Parse("//" + rest)
	if err != nil || address.Fragment != "" {
		return nil, errDSN
	}
	user, password, _ := strings.Cut(credentials, ":")
	user, password = unescapeIfValid(user), unescapeIfValid(password)
	options := address.Query()
	if password == "" {
		password = options.Get("password")
	}
	if password == "" && opts.Getenv != nil {
		password = opts.Getenv(passwordVariable)
	}
	if user == "" {
		user = options.Get("user")
	}
	options.Del("user")
	options.Del("password")
	address.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20") // libpq does not decode + as a space
	address.User = url.UserPassword(user, password)
	return address, nil
}

// endsInQueryValue reports whether prefix, the text before an @, is a complete address that ends inside the value of a
// query parameter.
func endsInQueryValue(prefix string) bool {
	address, err := url.Parse("//" + prefix)
	return err == nil && address.Path != "" && strings.Contains(address.RawQuery, "=")
}

func unescapeIfValid(s string) string {
	if unescaped, err := url.PathUnescape(s); err == nil {
		return unescaped
	}
	return s
}

func redactPassword(err error, address *url.URL) error {
	password, _ := address.User.Password()
	if password == "" {
		return err
	}
	escapedPassword := strings.TrimPrefix(url.UserPassword("", password).String(), ":")
	return errors.New(strings.NewReplacer(password, "***", escapedPassword, "***").Replace(err.Error()))
}
