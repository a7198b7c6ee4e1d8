package docindex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func indexOf(t *testing.T, files map[string]string) *Index {
	dir := t.TempDir()
	for name, text := range files {
		write(t, dir, name, text)
	}
	return newIndex(t, dir, nil)
}

func ids(hits []Hit) (list []string) {
	for _, hit := range hits {
		list = append(list, hit.ID)
	}
	return list
}

// finds checks the ids that a query gives, in any order.
func finds(t *testing.T, x *Index, query string, want ...string) []Unreadable {
	t.Helper()
	hits, unreadable, err := x.Search(t.Context(), Query{Text: query, Mode: Lexical, Limit: 10})
	if got := slices.Sorted(slices.Values(ids(hits))); err != nil || !slices.Equal(got, want) {
		t.Errorf("%.40q finds %v, %v, want %v", query, got, err, want)
	}
	return unreadable
}

func TestIndexFollowsTheFiles(t *testing.T) {
	x := indexOf(t, map[string]string{"a.md": "otters", "b.md": "herons"})
	finds(t, x, "otter", "a.md")
	before, err := os.Stat(filepath.Join(x.Path, "a.md"))
	must(t, err)
	write(t, x.Path, "a.md", "badger")
	write(t, x.Path, "new/c.txt", "otters")
	must(t, os.Remove(filepath.Join(x.Path, "b.md")))
	// The same size and, if the first search came soon enough for that to be possible, the same time.
	if time.Since(before.ModTime()) < clockGrain {
		must(t, os.Chtimes(filepath.Join(x.Path, "a.md"), time.Time{}, before.ModTime()))
	}
	finds(t, x, "otter heron", "new/c.txt")
	finds(t, x, "badger", "a.md")
	if _, err := x.Get(t.Context(), "b.md"); err == nil {
		t.Error("a removed file can be read")
	}
	must(t, os.WriteFile(x.file, []byte(strings.Repeat("damaged", 999)), 0o600))
	finds(t, x, "badger", "a.md")
}

func TestQueriesAreText(t *testing.T) {
	x := indexOf(t, map[string]string{"1.txt": "Crème brûlée in the Straße", "2.txt": "東京タワーの高さ", "3.txt": "to be or not to be", "4.txt": "Привет, мир"})
	for _, query := range []string{`"creme`, "creme NOT brulee", "title:creme*", "NEAR(creme", "-CRÈME^", "creme'); DROP TABLE docs;--", "strasse\x00", strings.Repeat("creme x ", 9999)} {
		finds(t, x, query, "1.txt")
	}
	finds(t, x, "東京", "2.txt")
	finds(t, x, "To be or not", "3.txt")
	finds(t, x, "МИР", "4.txt")
	finds(t, x, `* "" ()`)
}

func TestLongDocumentsAreSearchedByPassage(t *testing.T) {
	filler := strings.Repeat("Nothing of note happened that day. ", 900)
	text := filler + "The valve opens at 4 bar. " + strings.Repeat("é", 5000) + " " + strings.TrimSpace(filler)
	x := indexOf(t, map[string]string{"log.txt": text})
	hits, _, err := x.Search(t.Context(), Query{Text: "valves opening day", Mode: Lexical, Limit: 5})
	must(t, err)
	if len(hits) != 1 || !strings.Contains(hits[0].Snippet, "The valve opens at 4 bar.") || !strings.Contains(text, hits[0].Snippet) || len(hits[0].Snippet) > snippetBytes {
		t.Errorf("got %+v", hits)
	}
	if r, err := x.Get(t.Context(), "log.txt"); r.Text != text {
		t.Errorf("the record is not whole: %v", err)
	}
}

func TestEveryIDNamesOneRecord(t *testing.T) {
	x := indexOf(t, map[string]string{"a.csv": "id,text\n1,red fox\n2,red hen\n,red ant", "b.jsonl": `{"id":1,"text":"red cow"}`})
	finds(t, x, "red", "2", "a.csv#1", "a.csv#3", "b.jsonl#1")
	r, err := x.Get(t.Context(), "b.jsonl#1")
	if err != nil || r.Text != "red cow" || string(r.Fields) != `{"id":1}` || r.Path != "b.jsonl" || r.Line != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
	for id, want := range map[string]string{"1": "one of a.csv#1, b.jsonl#1", "../a.csv": "no document has the id"} {
		_, err := x.Get(t.Context(), id)
		if outcome, _ := tool.Classify(err); outcome != tool.Refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", id, err)
		}
	}
}

func TestFilters(t *testing.T) {
	x := indexOf(t, map[string]string{
		"a.jsonl": `{"id":"a","text":"film","year":2004,"genres":["Drama","Sci-Fi"],"by":{"name":"Ops"},"n":9007199254740993,"on":"2024-03-01"}
			{"id":"b","text":"film","year":999,"genres":["Comedy"],"n":9007199254740992,"seen":true}` + strings.Repeat("\n"+`{"text":"film film"}`, 2*shortlistLength),
		"more/c.csv": "id,text,Year,cost\nc,film,2015,\"1,250\"\nd,film,unknown",
	})
	for filter, want := range map[string]string{
		`{"year":2015}`: "c", `{"year":"2004"}`: "a", `{"year":{"gte":1000,"lt":2015}}`: "a", `{"year":{"$gt":2004}}`: "c", `{"year":[999,2015]}`: "b c",
		`{"genres":"sci-fi"}`: "a", `{"genres":{"ne":"Drama"},"year":{"lt":3000}}`: "b c", `{"by.name":"ops"}`: "a", `{"n":9007199254740993}`: "a",
		`{"seen":true}`: "b", `{"on":{"gte":"2024-01-01"}}`: "a", `{"path":{"contains":"more/"}}`: "c d", `{"year":1}`: "",
		`{"cost":{"gt":5}}`: `filter: in more/c.csv#1, cost is "1,250", which cannot be ordered`,
		`{"yeer":1}`:        `filter: no document has the field "yeer"`, `{"year":{"near":1}}`: `filter: year: "near" is not`, `{"year":null}`: "filter: year has no value",
	} {
		q := Query{Text: "film", Mode: Lexical, Limit: 3}
		must(t, json.Unmarshal([]byte(filter), &q.Filter))
		hits, _, err := x.Search(t.Context(), q)
		got := strings.Join(slices.Sorted(slices.Values(ids(hits))), " ")
		if err == nil && got != want || err != nil && (want == "" || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%s gives %q, %v, want %s", filter, got, err, want)
		}
	}
}

func TestUnreadableFilesAreNamed(t *testing.T) {
	x := indexOf(t, map[string]string{
		"ok.md": "plum", "bad.docx": "plum", "a.png": "plum", "half.jsonl": "{\"text\":\"plum\"}\n{oops", "huge.txt": "", ".git/x.md": "plum", "data/x.md": "plum",
	})
	x = New(Options{Path: x.Path, DataDir: filepath.Join(x.Path, "data"), Reader: x.Reader})
	outside := t.TempDir()
	write(t, outside, "other.md", "plum")
	must(t, os.Truncate(filepath.Join(x.Path, "huge.txt"), extract.MaxFileBytes+1))
	for name, target := range map[string]string{"out.md": filepath.Join(outside, "other.md"), "outdir": outside, "loop": ".", "same.md": "ok.md", "lost.md": "none"} {
		if err := os.Symlink(target, filepath.Join(x.Path, name)); err != nil {
			t.Skipf("links cannot be made here: %v", err)
		}
	}
	want := []Unreadable{
		{"bad.docx", "not a DOCX"}, {"half.jsonl", "line 2"}, {"huge.txt", "over 64 MB"}, {"lost.md", "nowhere"},
		{"out.md", "out of the folder"}, {"a.png", "not a supported"}, {"outdir", "out of the folder"},
	}
	for range 2 {
		got := finds(t, x, "plum", "half.jsonl#1", "ok.md")
		if !slices.EqualFunc(got, want, func(a, b Unreadable) bool { return a.Path == b.Path && strings.Contains(a.Why, b.Why) }) {
			t.Errorf("got %v", got)
		}
	}
}

// A shortContext ends after it has been asked so many times, which cuts indexing at a known point.
type shortContext struct {
	context.Context
	left *int
}

func (c shortContext) Err() error {
	if *c.left--; *c.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func manyRecords(count int) string {
	var records strings.Builder
	for i := range count {
		fmt.Fprintf(&records, `{"id":"r%d","text":"word%[1]d"}`+"\n", i)
	}
	return records.String()
}

func TestProgressSurvivesATimeOut(t *testing.T) {
	x := indexOf(t, map[string]string{"a.jsonl": manyRecords(300)})
	for attempt := 1; ; attempt++ {
		_, _, err := x.Search(shortContext{context.Background(), new(100)}, Query{Text: "word0", Mode: Lexical, Limit: 1})
		if err == nil && attempt > 2 {
			break
		}
		if outcome, _ := tool.Classify(err); outcome != tool.Busy || attempt == 10 {
			t.Fatalf("attempt %d gives %v", attempt, err)
		}
	}
	for i := range 30 {
		var query string
		var want []string
		for n := 10 * i; n < 10*i+10; n++ {
			query, want = query+fmt.Sprint(" word", n), append(want, fmt.Sprint("r", n))
		}
		finds(t, x, query, want...)
	}
}

func TestProcessesShareAnIndex(t *testing.T) {
	if dir := os.Getenv("DOCINDEX_TEST_DIR"); dir != "" {
		finds(t, New(Options{Path: dir, DataDir: filepath.Join(dir, ".data"), Reader: extract.NewReader(dir)}), "word7 word1999", "r1999", "r7")
		return
	}
	dir := t.TempDir()
	write(t, dir, "a.jsonl", manyRecords(2000))
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), "DOCINDEX_TEST_DIR="+dir)
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	running.Wait()
}

// topics is a scripted embedder, with one dimension for animals and one for vehicles.
type topics struct {
	sent   []string
	failAt int
	extra  int
}

func (*topics) Model() string { return "topics" }
func (*topics) Batch() int    { return 1 }

func (e *topics) Embed(_ context.Context, texts []string) ([][]float32, error) {
	if e.failAt--; e.failAt == 0 {
		return nil, &tool.Error{Outcome: tool.Busy, Err: errors.New("down")}
	}
	e.sent = append(e.sent, texts...)
	count := func(a, b string) float32 { return float32(strings.Count(texts[0], a) + strings.Count(texts[0], b)) }
	return [][]float32{append([]float32{count("cat", "pet"), count("van", "truck"), 0.1}, make([]float32, e.extra)...)}, nil
}

func TestVectorAndFusedSearch(t *testing.T) {
	const records = "id,text\na,a cat\nb,a van\nc,a striped cat van\nd,a striped truck\n"
	x, model := indexOf(t, map[string]string{"a.csv": records}), &topics{failAt: 4}
	x.Embedder = model
	first := func(query string, mode Mode) string {
		hits, _, err := x.Search(t.Context(), Query{Text: query, Mode: mode, Limit: 1})
		return fmt.Sprint(ids(hits), err)
	}
	for _, c := range []struct {
		query string
		mode  Mode
		want  string
		sent  int
	}{
		{"pet", Lexical, "[] <nil>", 0}, {"pet", Vector, "[] down", 3}, {"pet", Vector, "[a] <nil>", 6},
		{"striped pet", Vector, "[a] <nil>", 7}, {"striped pet", Fused, "[c] <nil>", 8},
	} {
		if got := first(c.query, c.mode); got != c.want || len(model.sent) != c.sent {
			t.Errorf("%+v gives %s after sending %q", c, got, model.sent)
		}
	}
	write(t, x.Path, "a.csv", records+"e,pet pet\n")
	if model.sent = nil; first("van", Vector) == "" || !slices.Equal(model.sent, []string{"van", "pet pet"}) {
		t.Errorf("one new record sent %q", model.sent)
	}
	if model.extra = 2; first("cat van", Vector) != "[c] <nil>" {
		t.Error("vectors of an earlier size were not replaced")
	}
}
