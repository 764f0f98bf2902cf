//go:build faults

package faults_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

// checkpoint sees each of a client's writes, and may send it on. Returning false ends the connection.
type checkpoint func(request []byte, inTransaction bool, send func()) bool

// relay returns a URL that leads to the same database, through a checkpoint.
func relay(t *testing.T, target string, check checkpoint) string {
	through, _ := relayAt(t, "127.0.0.1:0", target, check)
	return through
}

// relayAt is relay at a given address. cut closes that, and every connection.
func relayAt(t *testing.T, address, target string, check checkpoint) (through string, cut func()) {
	u, err := url.Parse(target)
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	must(t, err)
	open, closeAll := context.WithCancel(context.Background())
	cut = func() {
		_ = child.StopListening(listener.(*net.TCPListener))
		closeAll()
	}
	t.Cleanup(cut)
	go func(server string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(open, func() { _ = client.Close() })
			go relayOne(client, server, check)
		}
	}(u.Host)
	u.Host = listener.Addr().String()
	return u.String(), cut
}

func isCopy(request []byte) bool   { return bytes.Contains(request, []byte("from stdin")) }
func isCommit(request []byte) bool { return bytes.HasSuffix(request, []byte("commit\x00")) }

// readyForQuery begins the last message of PostgreSQL's answer. One byte follows: T inside a transaction.
var readyForQuery = []byte("Z\x00\x00\x00\x05")

func relayOne(client net.Conn, address string, check checkpoint) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	var open atomic.Bool
	go func() {
		defer client.Close()
		eachRead(server, func(reply []byte) bool {
			if last := len(reply) - 1; bytes.HasSuffix(reply[:last], readyForQuery) {
				open.Store(reply[last] == 'T')
			}
			_, err := client.Write(reply)
			return err == nil
		})
	}()
	eachRead(client, func(request []byte) bool {
		return check(request, open.Load(), func() { _, _ = server.Write(request) })
	})
}

func eachRead(r io.Reader, use func([]byte) bool) {
	for buffer := make([]byte, 1<<16); ; {
		if n, _ := r.Read(buffer); n == 0 || !use(buffer[:n]) {
			return
		}
	}
}
