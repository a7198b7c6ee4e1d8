package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/view"
	"go.uber.org/zap"
)

var (
	//go:embed templates
	templates embed.FS
	//go:embed assets
	assets embed.FS
	//go:embed assets/base.css
	baseStyle string
)

// A frame is what surrounds every page.
type frame struct {
	Title string
	// Section is the tab to mark.
	Section string
	// Poll is the time between two looks for changes. Zero is never.
	Poll time.Duration
	// Busy is true if the page is about to change and asks nothing of its reader,
	// so that a browser without scripts may reload it.
	Busy bool
	// Tag is the page's ETag, and Gate names the version that it offers to approve.
	Tag, Gate string
	// Said acknowledges what the visitor has just done.
	Said    string
	Visitor visitor
	Body    any
}

func (s *server) parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"text": text, "lines": lines, "plain": view.Text, "count": view.Count, "number": view.Number, "moment": moment,
		"label": view.Label, "sentence": sentence, "ago": ago, "at": func(path string) string { return s.base + path }, "run": s.runPath,
	}).ParseFS(templates, "templates/*.html")
}

// render writes a page, or nothing of it if its template fails.
func (s *server) render(w http.ResponseWriter, r *http.Request, status int, name string, f frame) {
	f.Visitor, f.Said = visitorOf(r), s.takeSaid(w, r)
	s.write(w, status, name, f)
}

func (s *server) write(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := s.pages.ExecuteTemplate(&page, name, data); err != nil {
		s.Log.Error("a page cannot be written", zap.Error(err))
		http.Error(w, "The page cannot be written: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}

type signInForm struct {
	Style template.CSS
	Next  string
	Wrong bool
	// Unsent is true if the request was to change something. Typed is what came with it.
	Unsent bool
	Typed  string
}

// askForToken answers 401. A visitor who has not signed in gets no file, not even a style sheet, so
// this one page holds its style, which its policy names by hash.
func (s *server) askForToken(w http.ResponseWriter, form signInForm) {
	sum := sha256.Sum256([]byte(baseStyle))
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(policy, "'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'"))
	w.Header().Set("WWW-Authenticate", `Bearer realm="planward"`)
	form.Style = template.CSS(baseStyle)
	s.write(w, http.StatusUnauthorized, "sign-in", form)
}

func asset(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	data, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return errNoPage
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}

// moment is in UTC, which the page's script puts in the reader's own time.
func moment(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(`<time datetime="` + t.Format(time.RFC3339) + `">` + t.Format("2 Jan 2006, 15:04 UTC") + `</time>`)
}

// ago says, roughly, how long something has lasted.
func ago(since time.Time) string {
	switch d := time.Since(since); {
	case d < time.Minute:
		return "less than a minute"
	case d < 2*time.Hour:
		return view.Count(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return view.Count(int(d.Hours()), "hour")
	default:
		return view.Count(int(d.Hours()/24), "day")
	}
}

// sentence is lines, with a capital first letter if the text starts with a plain word.
func sentence(text string) template.HTML {
	if first, _, _ := strings.Cut(text, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz,:") == "" {
		text = capitalize(text)
	}
	return lines(text)
}

func capitalize(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func queryNumber(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name))
	return max(n, 0)
}

func firstN[T any](list []T, n int) []T { return list[:min(len(list), n)] }
