package extract

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func dataSet(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join("../../../../shared/data", name)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the %s data set is not beside the repository: %v", name, err)
	}
	return dir
}

func readAll(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var word = regexp.MustCompile(`[\pL\pN_]+`)

// overlap compares the runs of n words in two texts, counting repeats.
func overlap(got, want string, n int) (precision, recall float64) {
	runs := func(text string) (counts map[string]int, total int) {
		words := word.FindAllString(norm.NFKC.String(text), -1)
		counts, total = map[string]int{}, max(len(words)-n+1, 1)
		for i := range total {
			counts[strings.Join(words[i:min(i+n, len(words))], " ")]++
		}
		return counts, total
	}
	found, foundTotal := runs(got)
	wanted, wantedTotal := runs(want)
	shared := 0
	for run, count := range wanted {
		shared += min(count, found[run])
	}
	return float64(shared) / float64(foundTotal), float64(shared) / float64(wantedTotal)
}

func TestQualityOfMainText(t *testing.T) {
	dir := dataSet(t, "web-articles")
	var precision, recall, pages float64
	for line := range bytes.Lines(readAll(t, filepath.Join(dir, "expected.jsonl"))) {
		var page struct {
			File, URL string
			Body      string `json:"article_body"`
		}
		if err := json.Unmarshal(line, &page); err != nil {
			t.Fatal(err)
		}
		address, _ := url.Parse(page.URL)
		d, err := reader.Page(t.Context(), readAll(t, filepath.Join(dir, page.File)), "text/html", address)
		if err != nil {
			t.Errorf("%s: %v", page.File, err)
		}
		p, r := overlap(d.Text, page.Body, 4)
		if min(p, r) < 0.85 {
			t.Logf("%s: precision %.2f, recall %.2f", page.File, p, r)
		}
		precision, recall, pages = precision+p, recall+r, pages+1
	}
	precision, recall = precision/pages, recall/pages
	f1 := 2 * precision * recall / (precision + recall)
	t.Logf("%.0f pages: precision %.3f, recall %.3f, F1 %.3f", pages, precision, recall, f1)
	if pages == 0 || f1 < 0.94 {
		t.Errorf("F1 is under 0.94")
	}
}

func TestQualityOfWordRecall(t *testing.T) {
	for kind, reference := range map[string]string{"pdf": ".pdftotext.txt", "docx": ".expected.md"} {
		t.Run(kind, func(t *testing.T) {
			files, _ := filepath.Glob(filepath.Join(dataSet(t, kind), "*."+kind))
			mean, least := 0.0, 1.0
			for _, file := range files {
				contents, err := reader.File(t.Context(), file, readAll(t, file))
				if err != nil {
					t.Fatalf("%s: %v", file, err)
				}
				_, recall := overlap(contents.Documents[0].Text, string(readAll(t, strings.TrimSuffix(file, "."+kind)+reference)), 1)
				t.Logf("%s (%q): %.3f", filepath.Base(file), contents.Documents[0].Title, recall)
				mean, least = mean+recall/float64(len(files)), min(least, recall)
			}
			t.Logf("%d files: mean word recall %.3f, least %.3f", len(files), mean, least)
			if mean < 0.97 {
				t.Error("word recall is under 0.97")
			}
		})
	}
}
