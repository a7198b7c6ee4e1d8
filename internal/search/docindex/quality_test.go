package docindex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/model/embeddings"
	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/testing/testbed"
)

func newIndex(t testing.TB, path string, e Embedder) *Index {
	data := t.TempDir()
	return New(Options{Path: path, DataDir: data, Reader: extract.NewReader(data), Embedder: e})
}

// recallAt5 returns the mean share of a question's gold passages in the first five results.
func recallAt5(t *testing.T, x *Index, mode Mode) float64 {
	t.Helper()
	questions, err := os.ReadFile(filepath.Join(filepath.Dir(x.Path), "questions.jsonl"))
	if err != nil {
		t.Skipf("the data set is not beside the repository: %v", err)
	}
	var sum, count float64
	for line := range bytes.Lines(questions) {
		var q struct {
			Question string
			Gold     []string `json:"gold_passage_ids"`
		}
		if err := json.Unmarshal(line, &q); err != nil {
			t.Fatal(err)
		}
		hits, unreadable, err := x.Search(t.Context(), Query{Text: q.Question, Mode: mode, Limit: 5})
		if err != nil || len(unreadable) > 0 {
			t.Fatal(err, unreadable)
		}
		for _, hit := range hits {
			if slices.Contains(q.Gold, hit.ID) {
				sum += 1 / float64(len(q.Gold))
			}
		}
		count++
	}
	t.Logf("%s recall@5 is %.3f over %.0f questions", mode, sum/count, count)
	return sum / count
}

var plainBM25 = map[string]float64{"hotpotqa": 0.80, "musique": 0.45}

func corpus(set string) string { return filepath.Join("../../../../shared/data", set, "corpus.jsonl") }

func TestQualityOfLexicalSearch(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	for set, baseline := range plainBM25 {
		t.Run(set, func(t *testing.T) {
			if recallAt5(t, newIndex(t, corpus(set), nil), Lexical) < baseline+0.001 {
				t.Errorf("no better than plain BM25, at %.2f", baseline)
			}
		})
	}
}

func TestQualityWithRealEmbeddings(t *testing.T) {
	address := os.Getenv("PLANWARD_TEST_EMBEDDINGS")
	if address == "" {
		t.Skip("set PLANWARD_TEST_EMBEDDINGS to the base URL of a server of all-MiniLM-L6-v2")
	}
	model := embeddings.New(config.Embeddings{BaseURL: address, Name: "all-MiniLM-L6-v2", Batch: 8}, secret.NewRedactor(nil))
	for set, baseline := range plainBM25 {
		t.Run(set, func(t *testing.T) {
			x := newIndex(t, corpus(set), model)
			recallAt5(t, x, Vector)
			if recallAt5(t, x, Fused) < baseline+0.001 {
				t.Errorf("no better than plain BM25, at %.2f", baseline)
			}
		})
	}
}

// BenchmarkTenTimesTheDocuments indexes 1,000 documents ten times for each time
// that it indexes 10,000, so that both sizes meet the same load on the machine.
func BenchmarkTenTimesTheDocuments(b *testing.B) {
	for _, form := range []string{"files", "records"} {
		b.Run(form, func(b *testing.B) {
			build := func(dir string, times int) time.Duration {
				start := time.Now()
				for range times {
					if hits, _, err := newIndex(b, dir, nil).Search(b.Context(), Query{Text: "document 7", Mode: Lexical, Limit: 1}); len(hits) == 0 {
						b.Fatal("nothing was found", err)
					}
				}
				return time.Since(start)
			}
			few, many := generate(b, form, 1000), generate(b, form, 10_000)
			var small, large time.Duration
			for b.Loop() {
				small += build(few, 5)
				large += build(many, 1)
				small += build(few, 5)
			}
			b.ReportMetric(large.Seconds()/(small.Seconds()/10), "ratio")
			b.ReportMetric(large.Seconds()/float64(b.N), "s/10000docs")
		})
	}
}

// generate writes documents of 100 words, whose frequencies fall off as they do in prose.
func generate(b *testing.B, form string, count int) string {
	dir, words := b.TempDir(), rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 100_000)
	var records strings.Builder
	for i := range count {
		var text []byte
		for range 100 {
			for n := words.Uint64() + 700; n > 0; n /= 26 {
				text = append(text, byte('a'+n%26))
			}
			text = append(text, ' ')
		}
		if form == "files" {
			write(b, dir, fmt.Sprintf("%d/%d.md", i/100, i), fmt.Sprintf("# Document %d\n\n%s", i, text))
		} else {
			fmt.Fprintf(&records, `{"id":%d,"title":"Document %[1]d","text":"%s"}`+"\n", i, text)
		}
	}
	write(b, dir, "records.jsonl", records.String())
	return dir
}
