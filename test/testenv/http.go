package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

const loopback = "127.0.0.1:"

// LoopbackAddress returns one that nothing listens on.
func LoopbackAddress() (string, error) {
	port, err := child.FreePort(0)
	return fmt.Sprint(loopback, port), err
}

func port(address string) string { return strings.TrimPrefix(address, loopback) }

// FreeAddress is LoopbackAddress for a test.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := LoopbackAddress()
	must(t, err)
	return address
}

// ClosedURL is a loopback URL that refuses connections. A closed server's port could go to the next one that starts.
func ClosedURL(t testing.TB) string {
	t.Helper()
	return "http://" + FreeAddress(t)
}

// Get returns the status and the body of a reply.
func Get(t testing.TB, url string) (int, string) {
	t.Helper()
	status, body, err := get(context.Background(), http.DefaultClient, url)
	must(t, err)
	return status, body
}

// Answers is a check that each URL in turn gives the status 200.
func Answers(client *http.Client, urls ...string) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for i := 0; i < len(urls) && err == nil; i++ {
			_, err = fetch(ctx, client, urls[i])
		}
		return err
	}
}

// fetch returns the body of a reply. Any status but 200 is an error.
func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	status, body, err := get(ctx, client, url)
	if err == nil && status != http.StatusOK {
		return "", fmt.Errorf("GET %s: status %d: %s", url, status, body)
	}
	return body, err
}

func get(ctx context.Context, client *http.Client, url string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return 0, "", err
	}
	reply, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text), err
}
