// Package catalogue knows the prices, windows and retirement dates of hosted
// models. They are data, taken from two public lists: a copy is built in, and
// a newer one may be saved on the machine.
package catalogue

import (
	"cmp"
	_ "embed" // for the built-in copy
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/plan"
)

// PathVariable names the file of the saved copy, in place of the default.
const PathVariable = "PLANWARD_PRICES"

// The hosts that callers know by name. Azure stands for all of its hosts.
const (
	OpenAI    = "api.openai.com"
	Anthropic = "api.anthropic.com"
	Azure     = "openai.azure.com"
	gemini    = "generativelanguage.googleapis.com"
)

//go:embed prices.json
var builtInData []byte

// A Catalogue maps the name of each of the Sources to its list.
type Catalogue map[string]List

// A List is what one source said on one day.
type List struct {
	// Date is in the form 2006-01-02.
	Date string `json:"date"`
	// Models are keyed by host and name, with a space between. A name alone says
	// nothing of price: anyone can serve a model under any name.
	Models map[string]Model `json:"models"`
}

// A Model is one entry of a list. Whatever is unknown is zero.
type Model struct {
	Price *plan.Price `json:"price,omitempty"`
	// Window and MaxOutput are in tokens.
	Window    int  `json:"window,omitempty"`
	MaxOutput int  `json:"max_output,omitempty"`
	Reasons   bool `json:"reasons,omitempty"`
	// Retires is the day on which its provider stops serving it.
	Retires string `json:"retires,omitempty"`
}

// A Listing is a model as it was found, with the source and date of its list.
type Listing struct {
	Model
	Source, Date string
}

// Retired reports whether the model is listed, and no longer served on a day.
func (l *Listing) Retired(day time.Time) bool {
	return l != nil && l.Retires != "" && l.Retires <= day.UTC().Format(time.DateOnly)
}

// BuiltIn returns the copy in the binary, which the caller must not change.
var BuiltIn = sync.OnceValue(func() Catalogue {
	c, err := decode(builtInData)
	if err != nil {
		panic(err)
	}
	return c
})

// Path returns where the saved copy is kept, or "" if there is no such place.
func Path() string {
	if path := os.Getenv(PathVariable); path != "" {
		return path
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "planward", "prices.json")
}

// Open returns the newer copy of each list: the built-in one, or the one saved
// at path. It is no error for nothing to be saved there.
func Open(path string) (Catalogue, error) {
	c := maps.Clone(BuiltIn())
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	var saved Catalogue
	if err == nil {
		saved, err = decode(data)
	}
	if err != nil {
		return c, fmt.Errorf("the prices in %s cannot be read (%w): remove the file, or replace it with `planward prices refresh`", path, err)
	}
	for source, list := range saved {
		if list.Date >= c[source].Date {
			c[source] = list
		}
	}
	return c, nil
}

func decode(data []byte) (c Catalogue, err error) {
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, err
	}
	for source, list := range c {
		if !isDate(list.Date) {
			return nil, fmt.Errorf("the list %q has no date", source)
		}
		for key, m := range list.Models {
			if m.Price != nil && !m.Price.Valid() || m.Window < 0 || m.MaxOutput < 0 {
				return nil, fmt.Errorf("%q has a negative number", key)
			}
		}
	}
	return c, nil
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

// Encode returns the catalogue as Open reads it, with a line for each model so
// that two copies can be compared.
func (c Catalogue) Encode() []byte {
	text := func(value any) string {
		data, _ := json.Marshal(value) // Strings and valid prices always encode.
		return string(data)
	}
	var lists []string
	for _, source := range slices.Sorted(maps.Keys(c)) {
		var lines []string
		for _, key := range slices.Sorted(maps.Keys(c[source].Models)) {
			lines = append(lines, text(key)+":"+text(c[source].Models[key]))
		}
		lists = append(lists, fmt.Sprintf("%s:{\"date\":%s,\"models\":{\n%s\n}}", text(source), text(c[source].Date), strings.Join(lines, ",\n")))
	}
	return []byte("{" + strings.Join(lists, ",\n") + "}\n")
}

// Find returns the listing of a model at a host, or nil. The first source with
// a price for it decides.
func (c Catalogue) Find(host, name string) (found *Listing) {
	name = strings.TrimPrefix(name, "models/")
	for _, source := range Sources {
		list := c[source.Name]
		m, ok := list.find(host + " " + name)
		if !ok && host == Azure {
			// Azure asks OpenAI's prices, but retires models on days of its own.
			m, ok = list.find(OpenAI + " " + name)
			m.Retires = ""
		}
		listing := &Listing{Model: m, Source: source.Name, Date: list.Date}
		if ok && m.Price != nil {
			return listing
		}
		if ok {
			found = cmp.Or(found, listing)
		}
	}
	return found
}

var dateSuffix = regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)

// find looks for the exact name, then for the name without its date, and then
// for the latest name that adds one.
func (l List) find(key string) (Model, bool) {
	for _, candidate := range []string{key, dateSuffix.ReplaceAllString(key, "")} {
		if m, ok := l.Models[candidate]; ok {
			return m, true
		}
	}
	latest := ""
	for candidate := range l.Models {
		if strings.HasPrefix(candidate, key) && dateSuffix.ReplaceAllString(candidate, "") == key {
			latest = max(latest, candidate)
		}
	}
	m, ok := l.Models[latest]
	return m, ok
}
