package promapi

import (
	"cmp"
	"encoding/json"
	"html"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/userfile"
)

// secrets is what must not appear in a message, even if a server repeats it.
type secrets struct{ values, files []string }

func secretsOf(cfg config.Prometheus, u *url.URL) secrets {
	password, _ := u.User.Password()
	values := []string{cfg.BearerToken, cfg.Username, cfg.Password, u.User.String(), u.User.Username(), password, u.RawQuery}
	values = slices.AppendSeq(values, maps.Values(cfg.Headers))
	for _, parameter := range u.Query() {
		values = append(values, parameter...)
	}
	return secrets{values, []string{cfg.BearerTokenFile, cfg.PasswordFile}}
}

// hide replaces each secret in text, in the encodings that servers echo. The
// response, if any, shows the credentials that were derived for its request.
func (s secrets) hide(text string, response *http.Response) string {
	values := slices.Clone(s.values)
	for _, path := range s.files {
		if content, err := userfile.Read(path); err == nil {
			values = append(values, strings.TrimSpace(string(content)))
		}
	}
	if response != nil && response.Request != nil {
		values = append(values, response.Request.Header.Get("Authorization"), response.Request.Header.Get("X-Amz-Security-Token"))
	}
	var forms []string
	for _, value := range values {
		// The token of "Bearer token" may be echoed alone.
		_, token, _ := strings.Cut(value, " ")
		for _, v := range []string{value, token} {
			if quoted, err := json.Marshal(v); err == nil && v != "" {
				forms = append(forms, v, url.QueryEscape(v), url.PathEscape(v), html.EscapeString(v), string(quoted[1:len(quoted)-1]))
			}
		}
	}
	// Longest first, or a secret that begins another would leave the rest of it showing.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, "***")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
