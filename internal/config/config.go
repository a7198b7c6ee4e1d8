// Package config reads planward.yaml: models, tools, rules, approval and limits.
package config

import (
	"encoding/json"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/tool/oauth"
	"github.com/planward/planward/internal/tool/paging"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

// Config is a checked configuration, with the environment read into it.
type Config struct {
	// Path is "" when there is no file.
	Path string `json:"-"`
	// Dir is the file's absolute folder, else the working folder. Relative paths
	// and child processes start from it.
	Dir string `json:"-"`

	// Models has its defaults applied. It is empty if no model is configured.
	Models       map[string]model.Endpoint `json:"models"`
	Routing      model.Routing             `json:"routing"`
	Instructions string                    `json:"instructions"`
	Rules        []plan.Rule               `json:"rules"`
	// Groups lists the names that a rule's needs may ask for.
	Groups   map[string][]string `json:"groups"`
	Approval Approval            `json:"approval"`
	// Review is "" if unstated.
	Review plan.Review        `json:"review"`
	Limits plan.LimitSettings `json:"limits"`
	// Blobs is an absolute folder or a bucket's URL, or "" if unstated.
	Blobs string `json:"blobs"`

	Tools map[string]Tool `json:"tools"`
	// MCP holds the servers of MCPFile too.
	MCP     map[string]MCPServer `json:"mcp"`
	MCPFile string               `json:"mcp_file"`
	OpenAPI map[string]OpenAPI   `json:"openapi"`
	SQL     map[string]Database  `json:"sql,omitempty"`

	Sources map[string]Documents `json:"sources"`
	// Embeddings, Search and Fetch are nil if unstated.
	Embeddings *Embeddings `json:"embeddings"`
	Search     *Search     `json:"search"`
	Fetch      *Fetch      `json:"fetch"`

	Code     Code     `json:"code"`
	Research Research `json:"research"`

	// Lessons is nil if unstated: they are then recorded, and not shown to the planner.
	Lessons *bool `json:"lessons"`

	Notify []Target `json:"notify"`
	Web    Web      `json:"web"`
	// Encryption is nil if unstated.
	Encryption *Encryption `json:"encryption"`
	Retention  Retention   `json:"retention"`

	root    *yamldoc.Node
	secrets []string
	noModel string
	// ignoredKeys are those of MCPFile that have no effect.
	ignoredKeys []string
}

// Approval says when a person is asked.
type Approval struct {
	// When is "writes", "first" or "always".
	When string `json:"when"`
	// Timeout is zero when a gate waits for ever.
	Timeout   plan.Duration `json:"timeout"`
	AllowAuto bool          `json:"allow_auto"`
	// Refresh repeats the reads that an approved change set depends on, if they are older than fresh_for.
	Refresh bool `json:"refresh"`
	// RemindAfter is how long a gate or a question waits before notify is told again. Zero is never.
	RemindAfter plan.Duration `json:"remind_after"`
}

// Settings are the keys that a tool from any source may have.
type Settings struct {
	Description string          `json:"description"`
	Effect      plan.Effect     `json:"effect"`
	Idempotent  *bool           `json:"idempotent"`
	Timeout     plan.Duration   `json:"timeout"`
	Input       json.RawMessage `json:"input"`
	Output      json.RawMessage `json:"output"`
	// Fixed holds arguments that no plan sees or sets.
	Fixed     map[string]json.RawMessage `json:"fixed"`
	Reconcile *plan.Reconcile            `json:"reconcile"`
	Undo      *plan.Undo                 `json:"undo"`
	Confirm   string                     `json:"confirm"`
	Cache     *bool                      `json:"cache"`
	RateLimit throttle.Rate              `json:"rate_limit,omitzero"`
	// Outbound is nil if the tool's source decides.
	Outbound *bool      `json:"outbound"`
	Summary  string     `json:"summary"`
	Once     *plan.Once `json:"once"`

	SucceedsIf string       `json:"succeeds_if"`
	Pages      paging.Rules `json:"pages,omitzero"`
	// IdempotencyHeader and ReplyHeaders are for HTTP and OpenAPI tools.
	IdempotencyHeader string   `json:"idempotency_header"`
	ReplyHeaders      []string `json:"reply_headers"`
}

// A Tool has exactly one of HTTP, Command and Activity.
type Tool struct {
	Settings
	HTTP     *HTTP             `json:"http"`
	Command  []string          `json:"command"`
	Env      map[string]string `json:"env"`
	Activity *Activity         `json:"activity"`
}

type HTTP struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	// Query names the arguments that go in the query even though there is a body.
	Query    []string `json:"query"`
	Encoding string   `json:"encoding"`
}

// Activity is a Temporal activity that another worker runs.
type Activity struct {
	TaskQueue string `json:"task_queue"`
	// Name is the tool's name if empty.
	Name string `json:"name"`
}

// A Selection picks and adjusts the tools of a source that has many, by the source's own names.
type Selection struct {
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
	// Timeout is for each tool that has none of its own.
	Timeout plan.Duration `json:"timeout"`
	// RateLimit is shared by the tools that have none of their own.
	RateLimit throttle.Rate       `json:"rate_limit,omitzero"`
	Tools     map[string]Settings `json:"tools"`
}

// An MCPServer has exactly one of Command and URL.
type MCPServer struct {
	Selection
	Type         string            `json:"type"`
	Command      string            `json:"command"`
	Args         []string          `json:"args"`
	Env          map[string]string `json:"env"`
	Cwd          string            `json:"cwd"`
	URL          string            `json:"url"`
	Headers      map[string]string `json:"headers"`
	TrustHints   bool              `json:"trust_hints"`
	StartTimeout plan.Duration     `json:"start_timeout"`
	// Disabled servers are left out of a loaded Config.
	Disabled bool `json:"disabled"`
	// OAuth is needed only where a client cannot register itself.
	OAuth oauth.Client `json:"oauth,omitzero"`
	// Switches come from MCPFile.
	Switches ToolSwitches `json:"-"`
}

// OpenAPI is a spec whose operations are tools.
type OpenAPI struct {
	Selection
	// Spec is a URL or an absolute path.
	Spec    string            `json:"spec"`
	BaseURL string            `json:"base_url"`
	Headers map[string]string `json:"headers"`
	// IdempotencyHeader is for each operation that has none of its own.
	IdempotencyHeader string `json:"idempotency_header"`
}

// Secrets returns the values that must never be shown or stored.
func (c *Config) Secrets() []string { return append([]string(nil), c.secrets...) }
