// Package localpg runs a private PostgreSQL from the programs installed on this machine.
// It listens on loopback behind a random password, and keeps its data in one folder across restarts.
package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tare-k8s/tare/internal/store/localpg/child"
)

const (
	host      = "127.0.0.1"
	superuser = "postgres"
	database  = "postgres"

	// fastShutdown ends sessions and writes a checkpoint. SIGTERM would wait for clients to leave.
	fastShutdown = syscall.SIGINT
	stopGrace    = time.Minute
	// startTimeout leaves room for crash recovery.
	startTimeout = 5 * time.Minute
	pollInterval = 50 * time.Millisecond
)

var errPortTaken = errors.New("another process took the port")

// Options say what to start, and where.
type Options struct {
	// BinDir is a result of Find. Another installed version is used if existing data needs it.
	BinDir string
	// DataDir is created if it is missing.
	DataDir string
	// Log may be nil.
	Log *slog.Logger
	// Volatile trades safety on a power cut for speed: for data that will be thrown away.
	Volatile bool
}

// Server is a running PostgreSQL.
type Server struct {
	data     dataDir
	port     int
	password string
	process  *child.Process
	stop     func() error
}

// Start creates the database on first use, starts it, and returns once it accepts connections.
// The context bounds only the start.
func Start(ctx context.Context, opts Options) (_ *Server, err error) {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	data, err := openDataDir(opts.DataDir)
	if err != nil {
		return nil, err
	}
	ownerLock, err := data.lockOwner()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = ownerLock.Close()
		}
	}()
	serverLock, err := data.lockServer(ctx)
	if err != nil {
		return nil, err
	}
	defer serverLock.Close()

	binDir, err := binariesFor(data, opts.BinDir)
	if err != nil {
		return nil, err
	}
	log.Info("starting a private PostgreSQL", "programs", binDir)
	user, err := chooseAccount(binDir, data)
	if err != nil {
		return nil, err
	}
	if major, _ := data.major(); major == 0 { // binariesFor has reported any error.
		log.Info("creating a private PostgreSQL database", "dir", data)
		if err := data.initialise(ctx, binDir, user, opts.Volatile); err != nil {
			return nil, err
		}
	}
	if err := user.own(data.cluster()); err != nil {
		return nil, err
	}

	s := &Server{data: data}
	if s.password, err = data.password(); err != nil {
		return nil, err
	}
	for range 3 {
		if err = s.launch(ctx, binDir, user, serverLock, opts.Volatile); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	s.stop = sync.OnceValue(func() error {
		defer ownerLock.Close()
		if err := s.process.Stop(stopGrace); err != nil {
			return fmt.Errorf("stop PostgreSQL (see %s): %w", data.logFile(), err)
		}
		return nil
	})
	return s, nil
}

func (s *Server) launch(ctx context.Context, binDir string, user account, lock *os.File, volatile bool) (err error) {
	// Keeping the last port keeps dashboards working. Without one on record, any will do.
	last, _ := readNumber(s.data.portFile())
	if s.port, err = child.FreePort(last); err != nil {
		return err
	}
	if err := writePrivate(s.data.portFile(), strconv.Itoa(s.port)+"\n"); err != nil {
		return err
	}
	logFile, err := os.OpenFile(s.data.logFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()

	cmd := user.command(filepath.Join(binDir, "postgres"), "-D", s.data.cluster(), "-p", strconv.Itoa(s.port),
		"--listen_addresses="+host, "--unix_socket_directories=", "--log_checkpoints=off")
	if volatile {
		cmd.Args = append(cmd.Args, "--fsync=off", "--full_page_writes=off", "--max_connections=300")
	}
	cmd.Stdout, cmd.Stderr = logFile, logFile
	cmd.ExtraFiles = []*os.File{lock}
	if s.process, err = child.Start(cmd, fastShutdown); err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	if err := s.awaitReady(ctx); err != nil {
		_ = s.process.Stop(stopGrace) // Why it didn't start is the error worth reporting.
		return err
	}
	return nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		conn, err := pgconn.Connect(attempt, s.URL())
		cancel()
		if err == nil {
			return conn.Close(ctx)
		}
		const invalidPassword = "28P01"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == invalidPassword {
			return fmt.Errorf("PostgreSQL refuses the password in %s: restore that file, or use another --data-dir", s.data.passFile())
		}
		select {
		case <-s.process.Done():
			if strings.Contains(child.LogTail(s.data.logFile()), "could not bind") {
				return fmt.Errorf("start PostgreSQL on port %d: %w", s.port, errPortTaken)
			}
			return s.Err()
		case <-ctx.Done():
			return fmt.Errorf("wait for PostgreSQL (see %s): %w: %w", s.data.logFile(), ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

// URL connects as the superuser, from pgx or psql. It contains the password: show PublicURL instead.
func (s *Server) URL() string {
	return s.url(url.UserPassword(superuser, s.password), url.Values{})
}

// PublicURL is safe to log. It names the password file, so it works only for the user who can read that.
func (s *Server) PublicURL() string {
	return s.url(url.User(superuser), url.Values{"passfile": {s.data.passFile()}})
}

func (s *Server) url(user *url.Userinfo, query url.Values) string {
	query.Set("sslmode", "disable")
	u := url.URL{
		Scheme: "postgres", User: user, Host: net.JoinHostPort(host, strconv.Itoa(s.port)), Path: database,
		// psql doesn't read + as a space, and people read slashes better unescaped.
		RawQuery: strings.NewReplacer("+", "%20", "%2F", "/").Replace(query.Encode()),
	}
	return u.String()
}

// Done is closed when the server has ended, whether by Stop or not.
func (s *Server) Done() <-chan struct{} { return s.process.Done() }

// Err is nil while the server runs. Once Done is closed, it says how the server ended.
func (s *Server) Err() error {
	select {
	case <-s.process.Done():
		cause := cmp.Or(s.process.Wait(), errors.New("it was shut down"))
		return fmt.Errorf("the private PostgreSQL ended: %w\n%s", cause, child.LogTail(s.data.logFile()))
	default:
		return nil
	}
}

// Stop shuts the server down cleanly and frees the data folder. Later calls return the first one's result.
func (s *Server) Stop() error { return s.stop() }

// Watch returns how the server ended, or nil if the context ends first.
func (s *Server) Watch(ctx context.Context) error {
	select {
	case <-s.Done():
		return s.Err()
	case <-ctx.Done():
		return nil
	}
}
