package plan

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/yamldoc"
	"go.yaml.in/yaml/v4"
)

// YAML writes the plan as a file that Parse reads back to an equal plan.
func (p *Plan) YAML() ([]byte, error) {
	data, err := rawjson.Encode(p.normal())
	if err != nil {
		return nil, fmt.Errorf("write the plan: %w", err)
	}
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("write the plan: %w", err)
	}
	if vars := root.Get("vars"); vars != nil {
		for _, v := range vars.Items {
			if v.Get("default") == nil {
				v.Keys, v.Items = append(v.Keys, "required"), append(v.Items, &yamldoc.Node{Kind: yamldoc.Bool, Text: "true"})
			}
		}
	}
	var w yamlWriter
	text, err := yaml.Dump(w.node(root), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
	if err != nil {
		return nil, fmt.Errorf("write the plan: %w", err)
	}
	var out []byte
	for _, spelling := range w.spellings {
		before, after, _ := bytes.Cut(text, []byte(string(yamlPlaceholder)))
		out, text = append(append(out, before...), spelling...), after
	}
	return append(out, text...), nil
}

// The library escapes emoji, and does not escape what an approver could not see, such as a
// direction override. So it is given a placeholder for both, which is then replaced.
const yamlPlaceholder = '\ue000'

// A yamlWriter builds the library's tree, and holds the spelling of each placeholder in it.
type yamlWriter struct{ spellings []string }

func (w *yamlWriter) node(n *yamldoc.Node) *yaml.Node {
	if n.Kind == yamldoc.String {
		return w.text(n.Text)
	} else if n.Kind < yamldoc.List {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	}
	y := &yaml.Node{Kind: yaml.MappingNode}
	if n.Kind == yamldoc.List {
		y.Kind = yaml.SequenceNode
	}
	for i, item := range n.Items {
		if n.Kind == yamldoc.Map {
			y.Content = append(y.Content, w.text(n.Keys[i]))
		}
		y.Content = append(y.Content, w.node(item))
	}
	return y
}

var (
	plainStart = regexp.MustCompile(`^[\pL_$/(]`)
	// keywords mean something other than text to YAML 1.2 or to YAML 1.1.
	keywords = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
)

func (w *yamlWriter) text(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode}
	hidden := func(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) }
	switch lines := strings.TrimSuffix(text, "\n"); {
	case strings.ContainsFunc(text, hidden):
		y.Style = yaml.DoubleQuotedStyle
	case strings.Contains(lines, "\n") && lines == strings.TrimSpace(lines) && !strings.Contains(lines, " \n") && !strings.Contains(lines, "\t\n"):
		y.Style = yaml.LiteralStyle
	case strings.Contains(text, "\n") || !plainStart.MatchString(text) || slices.Contains(keywords, strings.ToLower(text)):
		y.Style = yaml.DoubleQuotedStyle
	}
	y.Value = strings.Map(func(r rune) rune {
		if r <= 0xffff && !hidden(r) {
			return r
		}
		// Go's escapes are all YAML's too.
		w.spellings = append(w.spellings, strings.Trim(strconv.QuoteRune(r), "'"))
		return yamlPlaceholder
	}, text)
	return y
}
