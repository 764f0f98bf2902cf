package store

import (
	"errors"
	"net/url"
	"strings"
	"testing"
)

// However a password is written into a URL, it is refused in silence, or reaches nothing that errors quote.
func FuzzDatabaseURL(f *testing.F) {
	const marker = "s3cr3t"
	for _, seed := range []string{"", "@", "/", "?a=", "#", "%", " ", ":1/", "'", "://"} {
		f.Add(seed, "")
		f.Add("", seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		password := before + marker + after
		// These would make the parser read files.
		if strings.Contains(password, "ssl") || strings.Contains(password, "file") {
			t.Skip()
		}
		switch config, err := parseURL("postgres://tare:" + password + "@db:5432/tare?sslmode=disable"); {
		case err != nil && (!errors.Is(err, ErrBadURL) || strings.Contains(err.Error(), marker)):
			t.Errorf("the error is %v", err)
		case err == nil && strings.Contains(config.ConnConfig.Host+" "+config.ConnConfig.User+" "+config.ConnConfig.Database, marker):
			t.Errorf("the password %q is taken for the host, the user or the database", password)
		}
		escaped := url.URL{Scheme: "postgres", User: url.UserPassword("tare", password), Host: "db", RawQuery: "sslmode=disable"}
		if config, err := parseURL(escaped.String()); !strings.Contains(password, "\x00") && (err != nil || config.ConnConfig.Password != password) {
			t.Errorf("the password %q is lost although it was escaped: %v", password, err)
		}
	})
}
