package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	address, err := child.FreeAddress()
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

// Fetch returns the body of a reply. Any status but 200 is an error.
func Fetch(ctx context.Context, url string) (string, error) {
	return fetch(ctx, http.DefaultClient, url)
}

func getOK(ctx context.Context, client *http.Client, url string) error {
	_, err := fetch(ctx, client, url)
	return err
}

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
