package config

import (
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

const sqliteScheme = "sqlite:"

// A Database gives one read, which takes any query, and a write for each of its statements.
type Database struct {
	// URL has an absolute path for SQLite in a loaded Config.
	URL         string `json:"url"`
	Description string `json:"description"`
	// Tables holds patterns for the tables that models are told of. Nil means all.
	Tables []string `json:"tables"`
	// MaxRows is nil if unstated.
	MaxRows *int `json:"max_rows"`
	// Timeout is for each tool that has none of its own.
	Timeout plan.Duration `json:"timeout"`
	// KeysTable is where each write's idempotency key is recorded, or "" for nowhere.
	KeysTable string `json:"keys_table"`
	// Research is nil if unstated.
	Research *bool                `json:"research"`
	Writes   map[string]Statement `json:"writes"`
}

// A Statement is a write to a database. Its other keys are those of Settings that suit one.
type Statement struct {
	SQL string `json:"sql"`
	// Rows is how many rows it must touch, or nil for any number.
	Rows *int `json:"rows"`

	Description string                     `json:"description"`
	Summary     string                     `json:"summary"`
	Idempotent  *bool                      `json:"idempotent"`
	Timeout     plan.Duration              `json:"timeout"`
	Input       json.RawMessage            `json:"input"`
	Fixed       map[string]json.RawMessage `json:"fixed"`
	Reconcile   *plan.Reconcile            `json:"reconcile"`
	Undo        *plan.Undo                 `json:"undo"`
	Confirm     string                     `json:"confirm"`
	Once        *plan.Once                 `json:"once"`
	RateLimit   throttle.Rate              `json:"rate_limit,omitzero"`
}

func (s Statement) Settings() Settings {
	return Settings{
		Description: s.Description, Summary: s.Summary, Idempotent: s.Idempotent, Timeout: s.Timeout, Input: s.Input, Fixed: s.Fixed,
		Reconcile: s.Reconcile, Undo: s.Undo, Confirm: s.Confirm, Once: s.Once, RateLimit: s.RateLimit,
	}
}

// File returns the path of a SQLite database, or "" for any other.
func (d Database) File() string {
	if file, ok := strings.CutPrefix(d.URL, sqliteScheme); ok {
		return strings.TrimPrefix(file, "//")
	}
	return ""
}

// InResearch reports whether research may search the database.
func (d Database) InResearch() bool { return d.Research == nil || *d.Research }

var (
	// databaseName leaves room for _search_rows in a tool's name.
	databaseName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,52}$`)
	tableName    = regexp.MustCompile(`^([A-Za-z_]\w*\.)?[A-Za-z_]\w*$`)
)

func (l *loader) checkDatabases() {
	for name, d := range l.SQL {
		key := []string{"sql", name}
		if _, taken := l.Sources[name]; !databaseName.MatchString(name) {
			l.fault(key, "a database's name has up to 52 letters, digits, _ and -: rename it")
		} else if d.InResearch() && (taken || name == WebSource) {
			l.fault(key, "research has another source of this name: rename the database")
		}
		// The URL may hold a password, so no fault quotes it.
		if parsed, err := url.Parse(d.URL); d.File() == "" && (err != nil || parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
			l.fault(below(key, "url"), "must be like sqlite:shop.db or postgres://user:password@host/shop, with any special characters in the password percent-encoded")
		}
		if d.MaxRows != nil && *d.MaxRows < 1 {
			l.fault(below(key, "max_rows"), "must be 1 or more")
		}
		if d.KeysTable != "" && !tableName.MatchString(d.KeysTable) {
			l.fault(below(key, "keys_table"), "must be a plain name for a table, such as planward_keys")
		}
		for i, pattern := range d.Tables {
			if _, err := path.Match(pattern, ""); err != nil {
				l.fault(below(key, "tables", index(i)), "%q is not a pattern: write a table's name, with * for any run of characters", pattern)
			}
		}
		for write, s := range d.Writes {
			l.checkStatement(below(key, "writes", write), name+"_"+write, s)
		}
	}
}

func (l *loader) checkStatement(key []string, name string, s Statement) {
	if !toolName.MatchString(name) {
		l.fault(key, "the tool would be named %s, and a name has up to 64 letters, digits, _ and -: rename it", name)
	}
	if strings.TrimSpace(s.SQL) == "" {
		l.fault(key, "the statement is missing: add sql, as in UPDATE invoices SET paid = 1 WHERE id = :id")
	}
	if s.Rows != nil && *s.Rows < 0 {
		l.fault(below(key, "rows"), "must be 0 or more")
	}
	l.checkSettings(key, s.Settings())
}

func (l *loader) findDatabaseSecrets() {
	for _, d := range l.SQL {
		l.addURLSecrets(d.URL, false)
		// A URL for a Unix socket has no host, and so is passed over above.
		if parsed, err := url.Parse(d.URL); err == nil {
			password, _ := parsed.User.Password()
			l.addSecret(password)
			l.addSecret(parsed.Query().Get("password"))
		}
		for _, s := range d.Writes {
			l.addJSONSecrets(s.Fixed)
		}
	}
}

func (l *loader) resolveDatabases() {
	for name, d := range l.SQL {
		if file := d.File(); file != "" {
			d.URL = sqliteScheme + l.resolve(file)
			l.SQL[name] = d
		}
	}
}
