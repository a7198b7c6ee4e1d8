package sqltool

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

func FuzzStatement(f *testing.F) {
	for _, seed := range []string{
		"SELECT :a::text, ':b', \"c\"\":d\" /* :e; */ FROM t WHERE x = :a -- :f\n;", "SELECT $q$ :a; $q$, E'\\':b', tags[1:n], `?`, [?] WHERE y ? 'k' AND x = $2",
		"SELECT ? LIMIT?", "SELECT a FROM t LIMIT?1", "SELECT 1; SELECT 2",
	} {
		f.Add(seed)
	}
	sqlite, postgres := sqliteEngine{}.dialect().lexer, postgresEngine{}.dialect().lexer
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range []lexer{sqlite, postgres} {
			checkRewriting(t, l, text)
		}
		// Whatever stands in quotes or in a comment is neither a placeholder nor the end of the statement.
		text = strings.ReplaceAll(text, "\x00", "")
		doubled := func(quote string) string { return quote + strings.ReplaceAll(text, quote, quote+quote) + quote }
		without := func(characters string) string {
			return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(characters, r) }), "")
		}
		common := []string{doubled("'"), doubled(`"`), "--" + without("\r\n") + "\n", "/* " + without("/") + " */"}
		for l, own := range map[lexer][]string{
			sqlite:   {doubled("`"), "[" + without("]") + "]"},
			postgres: {"$q$" + without("q") + "$q$", "E'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"},
		} {
			for _, quoted := range slices.Concat(common, own) {
				parsed, err := l.parse("SELECT :a, " + quoted + " , :b, ?;")
				_, names := parsed.byName()
				if _, count := parsed.byPlace(); err != nil || !slices.Equal(names, []string{"a", "b"}) || count != 1 {
					t.Fatalf("around %s, it found %q and %d by place: %v", quoted, names, count, err)
				}
			}
		}
	})
}

// checkRewriting reads the SQL that would be sent. It must be one statement, with each placeholder still in its place.
func checkRewriting(t *testing.T, l lexer, text string) {
	parsed, err := l.parse(text)
	// The database rejects a quote that is never closed.
	if err != nil || slices.ContainsFunc(parsed, func(token string) bool { return len(token) == 1 && strings.Contains("'\"`[", token) }) {
		return
	}
	placeholders := func(sql string) (numbers []int) {
		again, err := l.parse(sql)
		if err != nil {
			t.Fatalf("%s does not read back: %v", sql, err)
		}
		for _, token := range again {
			if numbered.MatchString(token) {
				n, _ := strconv.Atoi(token[1:])
				numbers = append(numbers, n)
			}
		}
		return numbers
	}
	byName, names := parsed.byName()
	byPlace, count := parsed.byPlace()
	var wantNamed, wantNumbered, wantInOrder []int
	for _, token := range parsed {
		switch {
		case named.MatchString(token):
			wantNamed = append(wantNamed, slices.Index(names, token[1:])+1)
		case numbered.MatchString(token):
			n, _ := strconv.Atoi(token[1:])
			wantNamed, wantNumbered = append(wantNamed, n), append(wantNumbered, n)
		case token == "?":
			wantInOrder = append(wantInOrder, len(wantInOrder)+1)
		}
	}
	if wantNumbered == nil {
		wantNumbered = wantInOrder
	}
	if got := placeholders(byName); !slices.Equal(got, wantNamed) {
		t.Fatalf("%s has the placeholders %v, want %v", byName, got, wantNamed)
	}
	if got := placeholders(byPlace); !slices.Equal(got, wantNumbered) || count != slices.Max(append(got, 0)) {
		t.Fatalf("%s takes %d values and has the placeholders %v, want %v", byPlace, count, got, wantNumbered)
	}
}
