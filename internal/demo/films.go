package demo

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/preset/research"
)

const filmsGoal = "Find a film about artificial intelligence and one about memory loss, compare how they treat identity, " +
	"and recommend one for a group that prefers ambiguity to action. Where does it stream tonight?"

var (
	// filmRecords are of invented films.
	//go:embed films.jsonl
	filmRecords []byte
	//go:embed films.yaml
	filmReplies []byte
)

func films() Demo {
	return Demo{
		Name: "films", Goal: filmsGoal, Preset: research.Name,
		Summary: "Two sections are researched at once, the weak one is searched again, and what no source knows is a gap.",
		world: world{
			config: noTools,
			script: filmsScript,
			prepare: func(dir string) (json.RawMessage, error) {
				if err := os.WriteFile(filepath.Join(dir, "films.jsonl"), filmRecords, 0o600); err != nil {
					return nil, err
				}
				return json.Marshal(research.Options{Docs: dir})
			},
		},
	}
}

type filmSentence struct {
	Text  string
	Cites []string
}

type filmBook struct {
	Outline  any
	Approach string
	Queries  []struct {
		When    string
		Queries []string
	}
	Findings []struct{ Quote, Claim string }
	Sections []struct {
		When      string
		Sentences []filmSentence
	}
	Repair filmSentence
}

type jsonObject = map[string]any

func filmsScript(request scripted.Request) scripted.Reply {
	if request.Task == "plan" {
		return playbook.Unknown(filmsGoal)
	}
	return playbook.JSON(playbook.Must[filmBook](filmReplies).reply(request))
}

func (b filmBook) reply(request scripted.Request) any {
	prompt, list := request.Text(), []jsonObject{}
	var asked struct{ Required []string }
	_ = json.Unmarshal(request.Schema, &asked)
	each := func(value any) jsonObject {
		all := jsonObject{}
		for _, key := range asked.Required {
			all[key] = value
		}
		return all
	}
	switch request.Task {
	case "extend", "replan":
		if slices.Contains(asked.Required, "sections") {
			return b.Outline
		}
		return each(b.Approach)
	case "query":
		for _, q := range b.Queries {
			if len(list) == 0 && strings.Contains(prompt, q.When) {
				for _, query := range q.Queries {
					list = append(list, jsonObject{"query": query})
				}
			}
		}
	case "extract":
		for _, f := range b.Findings {
			if strings.Contains(prompt, f.Quote) {
				list = append(list, jsonObject{"quote": f.Quote, "claim": f.Claim, "confidence": "high"})
			}
		}
	case "assess":
		return jsonObject{"conflicts": list, "missing": "", "covered": true}
	case "grade":
		return each("supported")
	case "write":
		if !slices.Contains(asked.Required, "sentences") {
			return each(b.Repair.numbered(prompt))
		}
		for _, section := range b.Sections {
			for _, s := range section.Sentences {
				if strings.Contains(prompt, section.When) {
					list = append(list, s.numbered(prompt))
				}
			}
		}
	}
	return each(list)
}

// numbered cites the findings by the numbers that the prompt gives them.
func (s filmSentence) numbered(prompt string) jsonObject {
	cites := []int{}
	for _, words := range s.Cites {
		if m := regexp.MustCompile(`(?m)^\[(\d+)\] .* says: .*` + regexp.QuoteMeta(words)).FindStringSubmatch(prompt); m != nil {
			n, _ := strconv.Atoi(m[1])
			cites = append(cites, n)
		}
	}
	return jsonObject{"text": s.Text, "cites": cites}
}
