# The scripted plans of the ratelimit demo. The script puts the answer to the
# question in place of KEY and SCOPE.
explore:
  open: true
  steps:
    - {id: packages, tool: code_packages}
    - {id: router, tool: code_symbol, args: {symbol: NewRouter}}
    - {id: users, tool: code_references, args: {symbol: NewRouter}}
    - {id: settings, tool: code_read, args: {path: config/config.go}}
    - {id: yaml, tool: code_read, args: {path: config.yaml}}
    - id: scope
      tool: ask_user
      args: {question: "Is the limit per client, or per endpoint?", options: [per client, per endpoint]}

change:
  claims:
    - {id: limited, text: "The API is limited SCOPE, and the health check is not"}
  files:
    - {path: config/config.go, change: modify, why: The limit is a setting.}
    - {path: config.yaml, change: modify, why: It needs a value.}
    - {path: middleware/ratelimit.go, change: create, why: The limiter.}
    - {path: api/router.go, change: modify, why: "It goes in the API's chain."}
    - {path: main.go, change: modify, why: It calls NewRouter.}
    - {path: api/router_test.go, change: modify, why: "It calls NewRouter, and gets the new test."}
  steps:
    - id: rate_type
      tool: code_edit
      why: The limiter and the router take this type, so it comes first.
      args:
        path: config/config.go
        symbol: Rate
        add: true
        after: Config
        content: |
          // A Rate is the most requests in a minute. Zero is no limit.
          type Rate int
    - id: rate_field
      tool: code_edit
      why: The settings hold the limit.
      args:
        path: config/config.go
        symbol: Config
        content: |
          type Config struct {
            Addr      string
            Token     string
            RateLimit Rate
          }
    - id: rate_key
      tool: code_edit
      why: An unknown key is an error, so the loader must know this one.
      args:
        path: config/config.go
        symbol: Config.set
        content: |
          func (c *Config) set(key, value string) error {
            switch key {
            case "addr":
              c.Addr = value
            case "token":
              c.Token = value
            case "rate_limit":
              n, err := strconv.ParseUint(value, 10, 31)
              c.RateLimit = Rate(n)
              return err
            default:
              return fmt.Errorf("unknown key %q", key)
            }
            return nil
          }
    - id: rate_value
      tool: code_edit
      why: It turns the limit on.
      args: {path: config.yaml, old: "token: demo\n", new: "token: demo\nrate_limit: 60\n"}
    - id: limiter
      tool: code_create
      why: It counts requests SCOPE, a minute at a time.
      args:
        path: middleware/ratelimit.go
        content: |
          package middleware

          // RateLimit turns away requests past the limit, which is SCOPE.
          func RateLimit(limit config.Rate) Middleware {
            var mu sync.Mutex
            var since time.Time
            var counts map[string]config.Rate
            allow := func(key string) bool {
              mu.Lock()
              defer mu.Unlock()
              if time.Since(since) > time.Minute {
                since, counts = time.Now(), map[string]config.Rate{}
              }
              counts[key]++
              return limit == 0 || counts[key] <= limit
            }
            return func(next http.Handler) http.Handler {
              return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
                KEY
                if !allow(key) {
                  w.Header().Set("Retry-After", "60")
                  http.Error(w, "too many requests", http.StatusTooManyRequests)
                  return
                }
                next.ServeHTTP(w, r)
              })
            }
          }
    - id: chain
      tool: code_edit
      why: In the API's chain, not the outer one, it leaves the health check alone.
      args:
        path: api/router.go
        symbol: NewRouter
        content: |
          func NewRouter(cfg config.Config) http.Handler {
            routes := http.NewServeMux()
            routes.HandleFunc("GET /api/notes", listNotes)

            root := http.NewServeMux()
            root.HandleFunc("GET /healthz", health)
            root.Handle("/api/", middleware.Chain(routes, middleware.RateLimit(cfg.RateLimit), middleware.Auth(cfg.Token)))
            return middleware.Chain(root, middleware.NoStore)
          }
    - id: main_call
      tool: code_edit
      why: NewRouter now takes the settings.
      args: {path: main.go, old: api.NewRouter(cfg.Token), new: api.NewRouter(cfg)}
    - id: test_call
      tool: code_edit
      why: NewRouter now takes the settings.
      args:
        path: api/router_test.go
        symbol: TestAuth
        content: |
          func TestAuth(t *testing.T) {
            router := NewRouter(config.Config{Token: "right"})
            if right, wrong := get(router, "/api/notes", "right"), get(router, "/api/notes", "wrong"); right != 200 || wrong != 401 {
              t.Errorf("got %d with the token and %d without", right, wrong)
            }
          }
    - id: new_test
      tool: code_edit
      why: Only the real router and the real settings show that the limiter is in the right place.
      args:
        path: api/router_test.go
        symbol: TestRateLimit
        add: true
        content: |
          func TestRateLimit(t *testing.T) {
            cfg, err := config.Load("../config.yaml")
            if err != nil {
              t.Fatal(err)
            }
            router := NewRouter(cfg)
            for i := range cfg.RateLimit + 1 {
              if got := get(router, "/api/notes", cfg.Token); (got == 429) != (i == cfg.RateLimit) {
                t.Fatalf("request %d got %d", i+1, got)
              }
              if got := get(router, "/healthz", ""); got != 200 {
                t.Fatalf("health check %d got %d", i+1, got)
              }
            }
          }
    - {id: verify, tool: code_verify, supports: [limited]}
  answer: The API now allows 60 requests a minute SCOPE. The health check is not limited, and the tests pass.
