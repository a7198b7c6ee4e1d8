package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

const key = "sk-live-Zq8/vW+3xT9 pLm2=Rk7Yb4Nc"

func TestEscapedForms(t *testing.T) {
	r := NewRedactor([]string{key, `100%41\n&amp;é😀`})
	for name, leak := range map[string]string{
		"some characters escaped": "sk-live-Zq8/vW%2B3xT9%20pLm2%3DRk7Yb4Nc",
		"lower and upper hex":     "sk-live-Zq8%2fvW%2B3xT9+pLm2%3dRk7Yb4Nc",
		"the first character":     "%73k-live-Zq8/vW+3xT9 pLm2=Rk7Yb4Nc",
		"a query in a query":      "sk-live-Zq8%252FvW%252B3xT9%2BpLm2%253DRk7Yb4Nc",
		"JSON":                    `sk-live-Zq8\/vW\u002B3xT9 pLm2\u003dRk7Yb4Nc`,
		"JSON in JSON":            `\\u0073k-live-Zq8\\\/vW\\u002B3xT9 pLm2=Rk7Yb4Nc`,
		"JSON in a query":         "sk-live-Zq8%5C%2FvW%5Cu002B3xT9+pLm2%3DRk7Yb4Nc",
		"HTML":                    "sk-live-Zq8&#x2F;vW&#43;3xT9&#32;pLm2&equals;Rk7Yb4Nc",
		"HTML in HTML":            "sk-live-Zq8&amp;#x2F;vW&amp;plus;3xT9 pLm2=Rk7Yb4Nc",
		"HTML in JSON":            `sk-live-Zq8/vW\u0026#43;3xT9 pLm2=Rk7Yb4Nc`,
		"HTML in a query":         "sk-live-Zq8/vW%26%2343%3B3xT9 pLm2=Rk7Yb4Nc",
		"source code":             `sk\-live-Zq8\x2fvW\0533xT9\ pLm2\u{3d}Rk7Yb4N\U00000063`,
		"quoted-printable":        "sk-live-Zq8/vW+3xT9=20pLm2=3DRk7Yb4Nc",
		"escapes in the secret":   `100%41\n&amp;é😀`,
		"those escaped again":     `100%2541\\n&amp;amp;\u00e9\ud83d\ude00`,
		"bytes of UTF-8":          `100%41\n&amp;%C3%a9\xf0\x9f\x98\x80`,
		"JavaScript's escape":     `100%2541%5Cn%26amp%3B%E9%uD83D%uDE00`,
		"named characters":        `100&percnt;41&bsol;n&amp;amp;&eacute;&#128512;`,
	} {
		// What comes before may look like the start of an escape.
		for _, before := range []string{"", "got ", "50%", "&", "a=", "%2"} {
			if got := r.Text(before + leak + "."); got != before+Mask+"." {
				t.Errorf("%s: %s gives %s", name, before+leak, got)
			}
		}
	}
}

func TestOtherTextKeepsItsBytes(t *testing.T) {
	r := NewRedactor([]string{key})
	for _, text := range []string{
		strings.Replace(key, "+", "%2C", 1), strings.Replace(key, "/", "&#48;", 1), key[:len(key)-1], key[:len(key)-1] + `\`, key[:len(key)-1] + "%6",
		`%zz \u12 &#; &#x110000; &nosuch; \UFFFFFFFF \u{} \ud83d %u =\`, "\xff\xc3s",
	} {
		if got := r.Text(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestOverlappingSecretsGoWhole(t *testing.T) {
	if got := NewRedactor([]string{"abcdef-1", "ef-1-ghijkl"}).Text("abcdef-1-ghijkl abcdef-1abcdef-1"); got != Mask+" "+Mask+Mask {
		t.Errorf("got %s", got)
	}
}

func TestSecretWithinBase64(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			got := NewRedactor([]string{key}).Text(url.QueryEscape(encoding.EncodeToString([]byte(user + key + "!"))))
			if !strings.Contains(got, Mask) || len(got) > len(Mask)+16 {
				t.Errorf("after %q, %s is left", user, got)
			}
		}
	}
}

func TestALineOfAPrivateKey(t *testing.T) {
	line := strings.Repeat("MIIEvQ", 10)
	if got := NewRedactor([]string{"-----BEGIN KEY-----\n" + line + "\n-----END KEY-----"}).Text(line + "\r\n"); got != Mask+"\r\n" {
		t.Errorf("got %q", got)
	}
}

func inner(quoted string) string { return quoted[1 : len(quoted)-1] }

// punctuation escapes all but letters and digits.
func punctuation(escape func(rune) string) func(string) string {
	return func(text string) (out string) {
		for _, c := range text {
			if c < 128 && alphanumeric(c) {
				out += string(c)
			} else {
				out += escape(c)
			}
		}
		return out
	}
}

func TestAnyThreeLayersOfEscapes(t *testing.T) {
	layers := []func(string) string{
		url.QueryEscape, url.PathEscape, html.EscapeString, regexp.QuoteMeta,
		func(text string) string {
			return regexp.MustCompile(`%..`).ReplaceAllStringFunc(url.QueryEscape(text), strings.ToLower)
		},
		func(text string) string { quoted, _ := json.Marshal(text); return inner(string(quoted)) },
		func(text string) string { return inner(strconv.QuoteToASCII(text)) },
		punctuation(func(c rune) string { return fmt.Sprintf("&#x%X;", c) }),
		punctuation(func(c rune) string { return fmt.Sprintf("&#%d;", c) }),
		punctuation(func(c rune) (out string) {
			for _, unit := range utf16.Encode([]rune{c}) {
				out += fmt.Sprintf(`\u%04X`, unit)
			}
			return out
		}),
	}
	rapid.Check(t, func(t *rapid.T) {
		secret := "S" + rapid.StringOfN(rapid.RuneFrom([]rune("ab4Fnux /+=%&\\\"'<#;\n\té€😀")), MinLength, 20, -1).Draw(t, "secret") + "S"
		leak := secret
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(layers)-1), 0, 3).Draw(t, "layers") {
			leak = layers[i](leak)
		}
		if got := NewRedactor([]string{secret}).Text("(" + leak + ")"); got != "("+Mask+")" {
			t.Fatalf("%s gives %s", leak, got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	var secrets []string
	for i := range 20 {
		secrets = append(secrets, fmt.Sprintf("%c%s", 'a'+i, key))
	}
	r := NewRedactor(secrets)
	for name, unit := range map[string]string{
		"prose": "The kettle from order 1042 is broken, so send a new one. ", "addresses": "https://example.com/a%20b?x=1&amp;y=%2F ",
		"backslashes": `\`, "percents": "%25", "ampersands": "&amp;&a",
	} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
