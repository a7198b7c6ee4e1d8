package evidence

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestLocate(t *testing.T) {
	passages := []string{
		"Dr. Vale built it in 1902. It is not true that the bridge\nis safe. It cost 1,250 crowns — “a **bargain**”, the café said.\n\nTolls\n- Cars pay 2.50 each way\n- Bicycles go free",
		"東京は日本の首都です。人口は多いです。",
	}
	for quote, want := range map[string]string{
		"Vale built it":             "Dr. Vale built it in 1902.",
		"The bridge is safe.":       "It is not true that the bridge is safe.",
		"It cost 1,25":              "It cost 1,250 crowns — “a **bargain**”, the café said.",
		`crowns - "a bargain", the`: "It cost 1,250 crowns — “a **bargain**”, the café said.",
		"the cafe\u0301 said":       "It cost 1,250 crowns — “a **bargain**”, the café said.",
		"Cars pay 2.50":             "- Cars pay 2.50 each way",
		"日本の首都":                     "東京は日本の首都です。",
		"Vale built it in 1903":     "",
		"Vale built … the bridge":   "",
		"Bicycles go free 東京は":      "",
		"it":                        "",
		"":                          "",
	} {
		if got, found := Locate(quote, passages); got != want || found != (want != "") {
			t.Errorf("Locate(%q) = %q, %v, want %q", quote, got, found, want)
		}
	}
}

func TestAQuoteInAnEndlessSentenceIsBounded(t *testing.T) {
	filler := strings.Repeat("and so on ", 500)
	got, _ := Locate("the bridge is long", []string{filler + "the bridge is long " + filler})
	if len(got) > 2*reach+40 || !strings.HasPrefix(got, "… ") || !strings.HasSuffix(got, " …") || !strings.Contains(got, "the bridge is long") {
		t.Errorf("got %q", got)
	}
}

func TestMissing(t *testing.T) {
	const terms = "Notice is 30 days. The fee is $5 million per year."
	for _, c := range []struct{ sentence, quote, want string }{
		{"It cost 1,250.50 crowns.", "The price was 1250.5.", ""},
		{"It cost 125 crowns.", "It cost 1,250 crowns.", "125"},
		{"It grew 4.2%.", "It grew 42% in 4 years, or 2.", "4.2"},
		{"It has 3 million users.", "It has 3,000,000 users.", ""},
		{"It has 3 billion users.", "It has 3 million users.", "3 billion"},
		{"It raised $3m.", "It raised three million dollars.", ""},
		{"It is 420m long.", "It is 420 metres long.", ""},
		{"It has 42 arches, on 8 May.", "Forty-two arches, on 08 May.", ""},
		{"It has forty arches.", "It has 30 arches.", "forty"},
		{"The two films came first.", "No figure here.", ""},
		{"It came 2nd, in 1990-1995.", "It came second, from 1990 to 1994.", "1995"},
		{"It has ４２ arches and ٣ gates.", "It has 42 arches and ٤ gates.", "٣"},
		{"Station 2049 is slow.", "It is slow.", ""},
		{"It was made in 2049.", "It is slow.", "2049"},
		{"See https://example.com/a.", "Read https://example.com/b today.", "https://example.com/a"},
		{"The fee is half a million.", terms, "half a million"},
		{"The fee is half a billion.", terms, "half a billion"},
		{"The fee is a billion.", terms, "a billion"},
		{"The fee is five hundred million.", terms, "five hundred million"},
		{"Notice is two dozen days.", terms, "two dozen"},
		{"Notice is a dozen days.", terms, "a dozen"},
		{"It is half a million, or a quarter of a million, for two dozen.", "It is 500,000, or 250,000, for 24.", ""},
		{"It is 2.5 million, or 750,000.", "It is two and a half million, or three-quarters of a million.", ""},
		{"Half a day is a quarter of it, for a millionaire.", terms, ""},
		{"See example.com/pay now.", terms, "example.com/pay"},
		{"See example.com now.", terms, "example.com"},
		{"Mail ops@example.com now.", terms, "ops@example.com"},
		{"Mail ops@example.com now.", "Mail devops@example.com.", "ops@example.com"},
		{"See example.com/pay now.", "See example.com/payroll.", "example.com/pay"},
		{"See Example.com, or mail ops2@example.org.", "See https://www.example.com/a, or mail ops2@example.org.", ""},
		{"It suits, e.g., a U.S. Node.js team with an M.Sc. or a Ph.D.", terms, ""},
	} {
		if got := strings.Join(Missing(c.sentence, []string{c.quote}, []string{"Station 2049", "125"}), " "); got != c.want {
			t.Errorf("Missing(%q, %q) = %q, want %q", c.sentence, c.quote, got, c.want)
		}
	}
}

func TestDiffer(t *testing.T) {
	for other, want := range map[string]bool{
		"The bridge is 455 metres long":   true,
		"The bridge is 420.0 metres long": false,
		"The tunnel is 455 metres long":   false,
		"The bridge is many metres long":  false,
	} {
		if Differ("The bridge is 420 metres long.", other) != want {
			t.Errorf("Differ with %q is not %v", other, want)
		}
	}
}

func TestExcerptFindsAPassageDeepInAText(t *testing.T) {
	filler := strings.Repeat("The river is wide here. ", 2000)
	passages, err := Excerpt(filler+"The tolls were abolished in 1931. "+filler, "When was the river toll abolished?", 100)
	if got := strings.Join(passages, ""); err != nil || len(got) > 400 || !strings.Contains(got, "The tolls were abolished in 1931.") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestExcerptWithNoMatchIsTheStart(t *testing.T) {
	passages, err := Excerpt("It opened in May. "+strings.Repeat("The river is wide here. ", 200), "zebras", 100)
	if err != nil || len(passages) == 0 || !strings.HasPrefix(passages[0], "It opened in May.") {
		t.Errorf("got %q, %v", passages, err)
	}
}

func TestAnyTextIsCutSafely(t *testing.T) {
	pieces := []string{"word", " ", ". ", "\n\n", "\n- ", "é", "東京。", "İ", "ﬁ", "“", "12.5", strings.Repeat("長", 150)}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 200).Draw(t, "pieces"), "")
		tokens := rapid.IntRange(30, 300).Draw(t, "tokens")
		passages, err := Excerpt(text, "word", tokens)
		if err != nil {
			t.Fatal(err)
		}
		if len(strings.Join(passages, "")) > tokens*BytesPerToken || slices.ContainsFunc(passages, func(p string) bool { return !strings.Contains(text, p) || !utf8.ValidString(p) }) {
			t.Fatalf("passages = %q", passages)
		}
		for _, p := range passages {
			if quote, found := Locate(Line(p, 60), passages); found && (quote == "" || strings.ContainsRune(quote, utf8.RuneError)) {
				t.Fatalf("quote = %q", quote)
			}
		}
	})
}
