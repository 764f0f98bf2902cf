package promapi

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	promconfig "github.com/prometheus/common/config"
	"github.com/prometheus/sigv4"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/config/userfile"
)

// dialTimeout is short, so that a wrong address fails in seconds whatever a query may take.
const dialTimeout = 5 * time.Second

func newHTTPClient(cfg config.Prometheus, user *url.Userinfo) (*http.Client, error) {
	bearer, signed := cfg.BearerToken != "" || cfg.BearerTokenFile != "", cfg.SigV4.Region != ""
	if user != nil {
		if bearer || signed || cfg.Username != "" {
			return nil, errors.New("the URL holds credentials and so do the flags; give only one kind")
		}
		cfg.Username = user.Username()
		cfg.Password, _ = user.Password()
	}
	// These are read anew for each request; a wrong path should not look like a network fault.
	for _, path := range []string{cfg.BearerTokenFile, cfg.PasswordFile} {
		if _, err := userfile.Read(path); path != "" && err != nil {
			return nil, err
		}
	}

	// Redirects are not followed: they would turn a POST into a GET, and could take credentials elsewhere.
	settings := promconfig.HTTPClientConfig{
		EnableHTTP2: true,
		ProxyConfig: promconfig.ProxyConfig{ProxyFromEnvironment: true},
		HTTPHeaders: secretHeaders(cfg.Headers),
		TLSConfig: promconfig.TLSConfig{
			CAFile: cfg.CAFile, CertFile: cfg.CertFile, KeyFile: cfg.KeyFile, InsecureSkipVerify: cfg.InsecureSkipVerify,
		},
	}
	if bearer {
		settings.Authorization = &promconfig.Authorization{
			Type: "Bearer", Credentials: promconfig.Secret(cfg.BearerToken), CredentialsFile: cfg.BearerTokenFile,
		}
	}
	if cfg.Username != "" || cfg.Password != "" {
		settings.BasicAuth = &promconfig.BasicAuth{
			Username: cfg.Username, Password: promconfig.Secret(cfg.Password), PasswordFile: cfg.PasswordFile,
		}
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	client, err := promconfig.NewClientFromConfig(settings, "tare",
		promconfig.WithDialContextFunc(dialer.DialContext), promconfig.WithUserAgent("tare"))
	if err != nil || !signed {
		return client, err
	}
	client.Transport, err = sigv4.NewSigV4RoundTripper(
		&sigv4.SigV4Config{Region: cfg.SigV4.Region, Profile: cfg.SigV4.Profile, RoleARN: cfg.SigV4.RoleARN}, client.Transport)
	return client, err
}

func secretHeaders(values map[string]string) *promconfig.Headers {
	headers := map[string]promconfig.Header{}
	for name, value := range values {
		headers[name] = promconfig.Header{Secrets: []promconfig.Secret{promconfig.Secret(value)}}
	}
	return &promconfig.Headers{Headers: headers}
}
