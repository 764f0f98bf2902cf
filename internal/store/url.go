package store

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// ErrBadURL says that the database URL can't be used as it is written.
var ErrBadURL = errors.New("bad database URL")

const (
	defaultConnectTimeout = 10 * time.Second

	urlHint = "write postgres://USER:PASSWORD@HOST:5432/DATABASE?sslmode=require, " +
		"and percent-encode any of @ : / ? # % in the password"
)

var settingName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

// parseURL reads a URL or libpq's keyword form. Its errors quote none of it: in a
// malformed URL, nobody can tell which part is the password.
func parseURL(url string) (*pgxpool.Config, error) {
	bad := fmt.Errorf("%w: %s", ErrBadURL, urlHint)
	if strings.TrimSpace(url) == "" || hasStrayAt(url) {
		return nil, bad
	}
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w: a file that it names can't be read: %w", ErrBadURL, file.Err)
	}
	if err != nil || misplacesPassword(config.ConnConfig) {
		return nil, bad
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = defaultConnectTimeout
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "tare"
	}
	// Tables go from empty to millions of rows within a connection's life, so a cached plan would be wrong.
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	return config, nil
}

// hasStrayAt finds a password with an unescaped delimiter. Its tail would be taken
// for the host or the database, which errors do quote.
func hasStrayAt(url string) bool {
	scheme, rest, ok := strings.Cut(url, "://")
	if !ok || strings.Contains(scheme, "=") {
		return false
	}
	last := strings.LastIndex(rest, "@")
	return last >= 0 && strings.ContainsAny(rest[:last], "@/?#")
}

// misplacesPassword finds the same in the keyword form, where "user= password=x" names
// the user "password=x", and a URL of another scheme becomes the name of a setting.
func misplacesPassword(c *pgx.ConnConfig) bool {
	values := []string{c.Host, c.User, c.Database}
	for name, value := range c.RuntimeParams {
		if !settingName.MatchString(name) {
			return true
		}
		values = append(values, value)
	}
	return strings.Contains(strings.Join(values, " "), "password=")
}
