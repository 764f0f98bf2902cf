package collector_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/test/testenv"
)

func file(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestAuthentication(t *testing.T) {
	const secret = "s3cr3t"
	p := testenv.Prometheus(t, "--web.route-prefix=/prometheus")
	p.Load(t, last(10*time.Minute).pod("pod=web", ""))
	backend := strings.TrimSuffix(p.URL, "/prometheus")
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": secret + "key", "AWS_SESSION_TOKEN": secret,
	} {
		t.Setenv(name, value)
	}
	basic := base64.StdEncoding.EncodeToString([]byte("alice:" + secret + "/+"))
	header := func(name, prefix string) func(*http.Request) bool {
		return func(r *http.Request) bool { return strings.HasPrefix(r.Header.Get(name), prefix) }
	}
	isBearer, isBasic := header("Authorization", "Bearer "+secret), header("Authorization", "Basic "+basic)

	for name, c := range map[string]struct {
		set      func(*config.Prometheus)
		accepted func(*http.Request) bool
	}{
		"bearer":        {func(p *config.Prometheus) { p.BearerToken = secret }, isBearer},
		"bearer file":   {func(p *config.Prometheus) { p.BearerTokenFile = file(t, []byte(secret+"\n")) }, isBearer},
		"basic":         {func(p *config.Prometheus) { p.Username, p.Password = "alice", secret+"/+" }, isBasic},
		"password file": {func(p *config.Prometheus) { p.Username, p.PasswordFile = "alice", file(t, []byte(secret+"/+")) }, isBasic},
		"user-info":     {func(p *config.Prometheus) { p.URL = strings.Replace(p.URL, "//", "//alice:"+secret+"%2F+@", 1) }, isBasic},
		"header":        {func(p *config.Prometheus) { p.Headers = map[string]string{"X-Scope-OrgID": secret} }, header("X-Scope-OrgID", secret)},
		"own scheme": {
			func(p *config.Prometheus) { p.Headers = map[string]string{"Authorization": "Key " + secret} }, header("Authorization", "Key "+secret),
		},
		"query string": {
			func(p *config.Prometheus) { p.URL += "?key=" + secret }, func(r *http.Request) bool { return r.URL.Query().Get("key") == secret },
		},
		"SigV4": {func(p *config.Prometheus) { p.SigV4.Region = "eu-west-1" }, header("Authorization", "AWS4-HMAC-SHA256 Credential=AKIDTEST/")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(proxy(t, backend, func(w http.ResponseWriter, r *http.Request, _ url.Values) bool {
				return !c.accepted(r) && answer(w, http.StatusUnauthorized, "")
			}) + "/prometheus/")
			failsWith(t, r.try(t), "refused access")
			c.set(&r.Prometheus)
			equal(t, "watermark", r.once(t).mark, end)

			addresses := []string{testenv.ClosedURL(t)}
			for _, status := range []int{200, 401, 500} {
				addresses = append(addresses, proxy(t, backend, func(w http.ResponseWriter, r *http.Request, _ url.Values) bool {
					user, password, _ := r.BasicAuth()
					echo := fmt.Sprint(user, password, r.URL, r.Header["X-Amz-Security-Token"], r.Header["X-Scope-Orgid"], r.Header["Authorization"])
					return answer(w, status, fmt.Sprintf(`{"status":"success","warnings":[%q],"data":{"resultType":"vector","result":[]}}`, echo))
				}))
			}
			for _, address := range addresses {
				r := newRig(address)
				c.set(&r.Prometheus)
				err := r.try(t)
				failsWith(t, err, address)
				for _, leak := range []string{secret, basic, "alice", "AKIDTEST"} {
					if said := err.Error() + r.log.String(); strings.Contains(said, leak) {
						t.Errorf("%q shows in: %s", leak, said)
					}
				}
			}
		})
	}

	t.Run("mutual TLS", func(t *testing.T) {
		certificate, key, err := cert.GenerateSelfSignedCertKey("tare", nil, nil)
		must(t, err)
		server := httptest.NewUnstartedServer(front(func(http.ResponseWriter, *http.Request, url.Values) bool { return false }).handler(t, p.URL))
		server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
		defer server.Close()
		authority := func(c *x509.Certificate) string {
			return file(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
		}

		r := newRig(server.URL)
		failsWith(t, r.try(t), "unknown authority")
		r.Prometheus.CAFile = authority(server.Certificate())
		failsWith(t, r.try(t), "cannot reach")
		r.Prometheus.CertFile, r.Prometheus.KeyFile = file(t, certificate), file(t, key)
		equal(t, "watermark", r.once(t).mark, end)
	})
}
