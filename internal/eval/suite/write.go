package suite

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/planward/planward/internal/text/yamldoc"
)

// lineWidth is the most that a list or a map may take and still be on one line.
const lineWidth = 100

// YAML writes the suite as a file that Parse reads back. All text is quoted, so
// that a tool's result can neither change its type nor steer a terminal.
func (s Suite) YAML() ([]byte, error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	writeBlock(&out, root, "", "")
	return out.Bytes(), nil
}

// writeBlock begins its first line with lead, and the others with indent.
func writeBlock(out *bytes.Buffer, n *yamldoc.Node, lead, indent string) {
	for i, item := range n.Items {
		if n.Kind == yamldoc.List {
			lead += "-"
		} else {
			lead += key(n.Keys[i]) + ":"
		}
		switch line := flow(item); {
		case len(line) <= lineWidth || len(item.Items) == 0:
			out.WriteString(lead + " " + line + "\n")
		case n.Kind == yamldoc.List:
			writeBlock(out, item, lead+" ", indent+"  ")
		default:
			out.WriteString(lead + "\n")
			writeBlock(out, item, indent+"  ", indent+"  ")
		}
		lead = indent
	}
}

func flow(n *yamldoc.Node) string {
	if n.Kind == yamldoc.String {
		return strconv.Quote(n.Text) // Go's escapes are all YAML's too.
	}
	if len(n.Items) == 0 {
		return string(n.JSON())
	}
	var out bytes.Buffer
	for i, item := range n.Items {
		if i > 0 {
			out.WriteString(", ")
		}
		if n.Kind == yamldoc.Map {
			out.WriteString(key(n.Keys[i]) + ": ")
		}
		out.WriteString(flow(item))
	}
	if n.Kind == yamldoc.Map {
		return "{" + out.String() + "}"
	}
	return "[" + out.String() + "]"
}

var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

func key(name string) string {
	if plainKey.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}
