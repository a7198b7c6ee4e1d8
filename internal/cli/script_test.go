package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/rogpeppe/go-internal/testscript"
)

// openShop serves a shop and its scripted model, and writes dir's planward.yaml.
func openShop(t testing.TB, dir string) (*shop.Shop, string) {
	t.Helper()
	s := shop.New()
	mux := http.NewServeMux()
	mux.Handle("/", s)
	mux.Handle("/v1/", scripted.Handler(shop.Script))
	mux.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"id": 9007199254740993, "text": "%sEND"}`, strings.Repeat("x", 200_000))
	})
	mux.HandleFunc("/accept", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{}`) })
	mux.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	write(t, dir, "planward.yaml", string(shop.Config(server.URL, true)))
	write(t, dir, "nomodel.yaml", string(shop.Config(server.URL, false)))
	return s, server.URL
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func effects(s *shop.Shop) string {
	var tools []string
	for _, effect := range s.Effects() {
		tools = append(tools, effect.Tool)
	}
	return strings.Join(tools, " ")
}

// TestScripts runs testdata/script. Each script has a shop of its own at $SHOP,
// configured with a scripted model in planward.yaml and without in nomodel.yaml.
func TestScripts(t *testing.T) {
	path := os.Getenv("PATH")
	for _, pkg := range []string{".", "./worker", "./starter"} {
		path = filepath.Dir(testbed.Build(t, pkg)) + string(os.PathListSeparator) + path
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			tb := env.T().(testing.TB)
			s, url := openShop(tb, env.WorkDir)
			env.Values["shop"], env.Values["t"] = s, tb
			env.Setenv("SHOP", url)
			env.Setenv("PATH", path)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE PROGRAM ARGS runs a program that must exit with CODE.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) { exits(ts, args[0], args[1], args[2:]...) },
			// paste CODE PURPOSE gives a shell the command that stdout offered.
			"paste": func(ts *testscript.TestScript, _ bool, args []string) {
				found := regexp.MustCompile(`(?m)^  ` + args[1] + `  +(\S.*)$`).FindStringSubmatch(ts.ReadFile("stdout"))
				if found == nil {
					ts.Fatalf("no command to %s was offered", args[1])
				}
				exits(ts, args[0], "sh", "-c", found[1])
			},
			// effects TOOL... lists the writes that the shop has carried out.
			"effects": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := effects(ts.Value("shop").(*shop.Shop)); got != strings.Join(args, " ") {
					ts.Fatalf("the shop's effects are %q", got)
				}
			},
			// calls N counts the requests that have reached the shop's tools.
			"calls": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := ts.Value("shop").(*shop.Shop).Calls(); strconv.Itoa(len(got)) != args[0] {
					ts.Fatalf("the shop had %d calls: %v", len(got), got)
				}
			},
			// json PATH=VALUE... checks that stdout is one JSON value with those parts.
			"json": func(ts *testscript.TestScript, _ bool, args []string) {
				for _, arg := range args {
					path, want, _ := strings.Cut(arg, "=")
					if got := pick(ts, path); got != want {
						ts.Fatalf("%s is %q, want %q", path, got, want)
					}
				}
			},
			// keep NAME PATH puts a part of the JSON on stdout in $NAME.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) { ts.Setenv(args[0], pick(ts, args[1])) },
			// serve DIR ARGS starts planward serve there, and sets $ADDRESS and the variables that let a client in.
			"serve": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv("ADDRESS", testbed.Serve(ts.Value("t").(testing.TB), ts.MkAbs(args[0]), args[1:]...).Address)
				for _, variable := range testbed.Variables(ts.Getenv("ADDRESS")) {
					name, value, _ := strings.Cut(variable, "=")
					ts.Setenv(name, value)
				}
			},
			// worker ARGS starts the worker program, and waits until it is ready.
			"worker": func(ts *testscript.TestScript, _ bool, args []string) {
				tb := ts.Value("t").(testing.TB)
				cmd := exec.Command(testbed.Build(tb, "./worker"), args...)
				cmd.Dir = ts.MkAbs(".")
				testbed.Start(tb, cmd).Await("Ready")
			},
		},
	})
}

func exits(ts *testscript.TestScript, want, program string, args ...string) {
	code, err := 0, ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != want {
		ts.Fatalf("exit code %d, want %s", code, want)
	}
}

// pick follows a dotted path through the JSON on stdout. # is a list's length.
func pick(ts *testscript.TestScript, path string) string {
	raw := json.RawMessage(ts.ReadFile("stdout"))
	for key := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(key); err == nil || key == "#" {
			var list []json.RawMessage
			ts.Check(json.Unmarshal(raw, &list))
			if key == "#" {
				return strconv.Itoa(len(list))
			}
			if i >= len(list) {
				ts.Fatalf("%s: the list has only %d items", path, len(list))
			}
			raw = list[i]
			continue
		}
		var object map[string]json.RawMessage
		ts.Check(json.Unmarshal(raw, &object))
		raw = object[key]
	}
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return text
	}
	return string(raw)
}
