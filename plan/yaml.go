package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// YAML writes the plan as a file that Parse reads back to an equal plan.
func (p *Plan) YAML() ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(p.normal()); err != nil {
		return nil, fmt.Errorf("write the plan: %w", err)
	}
	root, err := yamldoc.Parse(data.Bytes())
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
	var out bytes.Buffer
	writeBlock(&out, root, "", false)
	return out.Bytes(), nil
}

// writeBlock writes a list or map that is not empty. If begun, its first line is
// already indented. It is written by hand so that what an approver could not see,
// such as a direction override, is always spelled as an escape.
func writeBlock(out *bytes.Buffer, n *yamldoc.Node, indent string, begun bool) {
	const longestKey = 1000 // YAML takes no longer key without a "?".
	for i, item := range n.Items {
		if i > 0 || !begun {
			out.WriteString(indent)
		}
		if n.Kind == yamldoc.List {
			out.WriteByte('-')
		} else if key := yamlString(n.Keys[i]); len(key) > longestKey {
			out.WriteString("? " + key + "\n" + indent + ":")
		} else {
			out.WriteString(key + ":")
		}
		switch {
		case item.Kind == yamldoc.String && fitsBlock(item.Text):
			text, ended := strings.CutSuffix(item.Text, "\n")
			if out.WriteString(" |"); !ended {
				out.WriteByte('-')
			}
			for line := range strings.SplitSeq(text, "\n") {
				if out.WriteByte('\n'); line != "" {
					out.WriteString(indent + "  " + line)
				}
			}
			out.WriteByte('\n')
		case item.Kind == yamldoc.String:
			out.WriteString(" " + yamlString(item.Text) + "\n")
		case len(item.Items) == 0:
			out.WriteString(" " + string(item.JSON()) + "\n")
		case n.Kind == yamldoc.List:
			out.WriteByte(' ')
			writeBlock(out, item, indent+"  ", true)
		default:
			out.WriteByte('\n')
			writeBlock(out, item, indent+"  ", false)
		}
	}
}

var (
	plainStart = regexp.MustCompile(`^[\pL_$/(]`)
	// keywords mean something other than text to YAML 1.2 or to YAML 1.1.
	keywords = []string{"true", "false", "null", "yes", "no", "on", "off", "y", "n"}
)

func yamlString(text string) string {
	if plainStart.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)) &&
		!strings.Contains(text+" ", ": ") && !strings.Contains(text, " #") && !strings.HasSuffix(text, " ") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	// Go's escapes are all YAML's too.
	return strconv.Quote(text)
}

// fitsBlock reports whether text has several lines and survives as a "|" block.
func fitsBlock(text string) bool {
	text = strings.TrimSuffix(text, "\n")
	return strings.Contains(text, "\n") && text == strings.TrimSpace(text) && !strings.Contains(text, " \n") && !strings.Contains(text, "\t\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !strconv.IsPrint(r) })
}
