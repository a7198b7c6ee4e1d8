package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

const databaseUser = "temporal"

// A database is a PostgreSQL server, with its default of syncing every commit.
type database struct {
	programs, dir, log string
	port, password     string
	args               []string
	// owner is nil unless this process is root, as which PostgreSQL will not run.
	owner   *account
	process *process
}

type account struct{ uid, gid int }

// findPostgres returns the folder of PostgreSQL's programs.
func findPostgres() (string, error) {
	// Debian keeps them off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(found)
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = slices.Insert(found, 0, onPath)
	}
	unavailable := ErrUnavailable
	for _, initdb := range found {
		initdb, err := filepath.EvalSymlinks(initdb)
		if err != nil {
			continue
		}
		if os.Geteuid() != 0 || openToAll(filepath.Dir(initdb)) {
			return filepath.Dir(initdb), nil
		}
		unavailable = fmt.Errorf("%w, where users other than root can read them (they cannot read %s)", ErrUnavailable, initdb)
	}
	return "", unavailable
}

// openToAll reports whether any user can enter a folder.
func openToAll(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == filepath.Dir(dir) || openToAll(filepath.Dir(dir)))
}

func newDatabase(programs, dir string, args []string) (*database, error) {
	d := &database{programs: programs, log: filepath.Join(dir, "postgres.log"), password: rand.Text(), args: args}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return nil, fmt.Errorf("find a user for PostgreSQL, which will not run as root: %w", err)
		}
		uid, uidErr := strconv.Atoi(nobody.Uid)
		gid, gidErr := strconv.Atoi(nobody.Gid)
		if err := errors.Join(uidErr, gidErr); err != nil {
			return nil, err
		}
		d.owner = &account{uid, gid}
		if !openToAll(dir) {
			dir = os.TempDir()
		}
	}
	var err error
	d.dir, err = os.MkdirTemp(dir, "planward-postgres-")
	return d, err
}

func (d *database) create(ctx context.Context) error {
	passwordFile := filepath.Join(d.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(d.password), 0o600); err != nil {
		return err
	}
	if o := d.owner; o != nil {
		if err := errors.Join(os.Chown(passwordFile, o.uid, o.gid), os.Chown(d.dir, o.uid, o.gid)); err != nil {
			return err
		}
	}
	initdb, err := d.run("initdb", "--username", databaseUser, "--pwfile", passwordFile, "--auth", "scram-sha-256",
		"--encoding", "UTF8", "--locale", "C", "--no-sync")
	if err != nil {
		return err
	}
	d.process = initdb
	if err := initdb.succeeded(ctx); err != nil {
		return err
	}
	return d.start(ctx)
}

func (d *database) start(ctx context.Context) (err error) {
	args := slices.Concat([]string{"-c", "max_connections=200"}, d.args, []string{"-h", loopback, "-p", d.port, "-k", ""})
	if d.process, err = d.run("postgres", args...); err != nil {
		return err
	}
	return d.process.await(ctx, func(ctx context.Context) error {
		conn, err := pgconn.Connect(ctx, d.url("postgres").String())
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
}

func (d *database) run(program string, args ...string) (*process, error) {
	cmd := exec.Command(filepath.Join(d.programs, program), args...)
	cmd.Dir, cmd.Env = d.dir, []string{"PGDATA=" + filepath.Join(d.dir, "data"), "LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = attributes(syscall.SIGQUIT, d.owner)
	return startProcess(cmd, d.log)
}

func (d *database) url(name string) *url.URL {
	return &url.URL{
		Scheme: "postgres", User: url.UserPassword(databaseUser, d.password),
		Host: net.JoinHostPort(loopback, d.port), Path: "/" + name, RawQuery: "sslmode=disable",
	}
}
