package localpg_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tare-k8s/tare/internal/store/localpg"
	"github.com/tare-k8s/tare/test/testenv"
)

// ownerVariable makes the test binary stand in for a tare that is about to be killed.
const ownerVariable = "LOCALPG_TEST_OWNER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerVariable); dir != "" {
		server, err := testenv.StartPostgres(context.Background(), dir)
		if err != nil {
			panic(err)
		}
		fmt.Println(server.URL())
		<-server.Done()
		return
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := testenv.Tool(name)
	must(t, err)
	return path
}

// folder returns a data folder, with a space in its name, under a new parent of that mode.
func folder(t *testing.T, parentMode os.FileMode) string {
	t.Helper()
	parent, err := os.MkdirTemp("", "localpg-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(parent)) })
	must(t, os.Chmod(parent, parentMode))
	return filepath.Join(parent, "my data")
}

func start(t *testing.T, dir string) *localpg.Server {
	t.Helper()
	server, err := testenv.StartPostgres(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func psql(t *testing.T, databaseURL, statement string) string {
	t.Helper()
	out, err := exec.Command(tool(t, "psql"), "-XAtwc", statement, databaseURL).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", statement, err, out)
	}
	return strings.TrimSpace(string(out))
}

func postmaster(t *testing.T, dir string) (pid int) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid"))
	must(t, err)
	_, err = fmt.Sscan(string(text), &pid)
	must(t, err)
	return pid
}

const create, read = "CREATE TABLE kept AS SELECT 42", "TABLE kept"

func TestDataSurvivesRestarts(t *testing.T) {
	// As root, these modes switch between another user and a user namespace.
	dir := folder(t, 0o755)
	server := start(t, dir)
	psql(t, server.URL(), create)
	for _, mode := range []os.FileMode{0o700, 0o755} {
		must(t, server.Stop())
		must(t, os.Chmod(filepath.Dir(dir), mode))
		server = start(t, dir)
		if got := psql(t, server.PublicURL(), read); got != "42" {
			t.Errorf("under a parent of mode %o, read %q", mode, got)
		}
		if info, err := os.Stat(filepath.Dir(dir)); err != nil || info.Mode().Perm() != mode {
			t.Errorf("the parent folder changed: %v, %v", info, err)
		}
	}
}

func TestServerIsPrivate(t *testing.T) {
	dir := folder(t, 0o700)
	server := start(t, dir)
	if got := psql(t, server.URL(), "SHOW listen_addresses"); got != "127.0.0.1" {
		t.Errorf("listens on %s", got)
	}
	u, err := url.Parse(server.URL())
	must(t, err)
	if password, _ := u.User.Password(); password == "" || strings.Contains(server.PublicURL(), password) {
		t.Errorf("password %q, public URL %s", password, server.PublicURL())
	}
	u.User = url.UserPassword(u.User.Username(), "wrong")
	if _, err := pgx.Connect(t.Context(), u.String()); err == nil {
		t.Error("a wrong password was accepted")
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", entry, err)
		}
	}

	if _, err := testenv.StartPostgres(t.Context(), dir); !errors.Is(err, localpg.ErrInUse) {
		t.Errorf("a second start gave %v", err)
	}
	psql(t, server.URL(), "SELECT 'the first is unharmed'")
}

func TestRecoversAfterItsOwnerIsKilled(t *testing.T) {
	dir := folder(t, 0o755)
	owner := exec.Command(os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerVariable+"="+dir), os.Stderr
	stdout, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	t.Cleanup(func() { _ = owner.Process.Kill() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	psql(t, strings.TrimSpace(line), create)
	must(t, owner.Process.Kill())
	_ = owner.Wait()

	for deadline := time.Now().Add(time.Minute); runtime.GOOS == "linux"; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "postgres", "postmaster.pid")); err != nil {
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("PostgreSQL outlived its owner")
		}
	}
	if got := psql(t, start(t, dir).URL(), read); got != "42" {
		t.Errorf("read %q", got)
	}
}

func TestReportsAndRecoversFromACrash(t *testing.T) {
	dir := folder(t, 0o755)
	server := start(t, dir)
	psql(t, server.URL(), create)
	must(t, server.Err())
	must(t, syscall.Kill(postmaster(t, dir), syscall.SIGKILL))
	<-server.Done()
	if err := server.Err(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("Err is %v", err)
	}
	if server.Stop() == nil {
		t.Error("Stop hid the crash")
	}

	// After a container restarts, the old pid belongs to something else.
	must(t, os.WriteFile(filepath.Join(dir, "postgres", "postmaster.pid"), fmt.Appendln(nil, os.Getpid()), 0o600))
	if got := psql(t, start(t, dir).URL(), read); got != "42" {
		t.Errorf("read %q", got)
	}
}

// fakeInstallation makes programs that only tell their version.
func fakeInstallation(t *testing.T, version string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"postgres", "initdb"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o755))
	}
	dir, err := filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

func TestUsesTheVersionThatWroteTheData(t *testing.T) {
	dir := folder(t, 0o755)
	must(t, start(t, dir).Stop())
	options := localpg.Options{BinDir: fakeInstallation(t, "99.1"), DataDir: dir}
	t.Setenv("PATH", filepath.Dir(tool(t, "postgres"))+":"+os.Getenv("PATH"))
	server, err := localpg.Start(t.Context(), options)
	must(t, err)
	must(t, server.Stop())

	must(t, os.WriteFile(filepath.Join(dir, "postgres", "PG_VERSION"), []byte("98\n"), 0o600))
	if _, err := localpg.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), "needs PostgreSQL 98") {
		t.Errorf("got %v", err)
	}
}

func TestFind(t *testing.T) {
	old, onPath, named := fakeInstallation(t, "14.9"), fakeInstallation(t, "16.1"), fakeInstallation(t, "18beta1")
	t.Setenv("PATH", old+":"+onPath)
	for flag, want := range map[string]string{"": onPath, named: named, filepath.Join(named, "postgres"): named} {
		if got, err := localpg.Find(flag); got != want || err != nil {
			t.Errorf("Find(%q) = %q, %v, want %q", flag, got, err, want)
		}
	}
	for _, flag := range []string{old, t.TempDir(), filepath.Join(old, "absent")} {
		if _, err := localpg.Find(flag); !errors.Is(err, localpg.ErrNotFound) || !strings.Contains(err.Error(), flag) {
			t.Errorf("Find(%q) gave %v", flag, err)
		}
	}
}
