package notify

import (
	"fmt"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/visible"
)

// Slack refuses a message with more in a section, or more blocks.
const (
	maxSectionBytes = 3000
	maxBlocks       = 50
)

type slackMessage struct {
	Text        string  `json:"text"`
	Markdown    bool    `json:"mrkdwn"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
	Blocks      []block `json:"blocks"`
}

type block struct {
	Type string `json:"type"`
	Text text   `json:"text"`
}

type text struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"`
}

// escape keeps Slack from reading a mention or a link in s.
var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// slack puts all that a user, a model or a tool wrote in plain text, a line each.
// The only markup is the link, which is planward's own.
func slack(n wire.Notice) slackMessage {
	d := n.Data
	headline, action := "Run "+d.ID+" ended "+d.Status, "Open the run"
	switch n.Type {
	case wire.NoticeApproval:
		headline, action = fmt.Sprintf("Run %s waits for approval of version %d", d.ID, d.Version), "Review the changes"
	case wire.NoticeQuestion:
		headline, action = "Run "+d.ID+" waits for an answer", "Answer"
	}
	if d.Reminder {
		headline = "Reminder: " + strings.Replace(headline, " waits for", " still waits for", 1)
	}
	m := slackMessage{Text: escape(visible.Text(headline)) + "\n" + escape(d.URL)}
	m.add(headline, field("Goal", d.Goal), field("Reason", d.Reason), field("Model", d.Model))
	if d.Requester.Name != "" {
		m.add(field("Requested by", d.Requester.Describe()))
	}
	m.add(d.Needs...)
	if d.Changes != nil {
		m.add(overview(d.Changes, d.CallsOnly)...)
	}
	if q := d.Question; q != nil {
		m.add(field("Question", q.Text), field("Options", strings.Join(q.Options, ", ")))
	}
	answer := "Answer"
	if d.OwnWords {
		answer = "Answer, in the model's own words"
	}
	m.add(field(answer, d.Answer), field("Writes", d.Changed))
	for _, gap := range d.Gaps {
		m.add(field("Gap", gap))
	}
	// Two blocks are kept for the end: what is left out, and the link.
	const room = maxBlocks - 2
	var cut, notShown string
	if len(m.Blocks) > room {
		m.Blocks, cut = m.Blocks[:room], "This message is cut short here, for lack of room."
	}
	leftOut := d.WritesLeftOut
	for _, w := range d.Writes {
		before := len(m.Blocks)
		if m.addWrite(w); len(m.Blocks) > room {
			m.Blocks, leftOut = m.Blocks[:before], leftOut+1
		}
	}
	if leftOut > 0 {
		notShown = fmt.Sprintf("Writes not shown here, for lack of room: %d. The review page has them all.", leftOut)
	}
	m.add(cut, notShown)
	m.Blocks = append(m.Blocks, block{"section", text{Type: "mrkdwn", Text: "<" + escape(d.URL) + "|" + action + ">"}})
	return m
}

// overview gives the lines that hold for a whole change set, however few of its calls are listed.
func overview(set *changeset.Set, callsOnly bool) (lines []string) {
	for _, total := range set.Tools {
		lines = append(lines, "To approve: "+total.Tool+", "+total.Describe())
	}
	count := func(what string, n int) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d", what, n))
		}
	}
	count("Calls that repeat an earlier write", set.Repeats)
	count("Values that are not known yet, and are not included in the totals", set.Unseen)
	if set.Unseen > 0 && !callsOnly {
		lines = append(lines, "An approval covers those values too, whatever they turn out to be.")
	}
	count("Calls that were approved earlier", set.States[changeset.Approved])
	count("Calls that a rule allows", set.States[changeset.Allowed])
	count("Calls that a person left out", set.States[changeset.Excepted])
	count("Calls that will be refused and not sent", set.States[changeset.Refused])
	for _, warning := range set.Warnings {
		lines = append(lines, field("Warning", warning))
	}
	return lines
}

func (m *slackMessage) addWrite(w wire.NoticeWrite) {
	head := "Write: " + w.Tool + " (step " + w.Step + ")"
	if w.Repeat {
		head += ", which may repeat an earlier write"
	}
	m.add(head, field("Summary", w.Summary), field("Title", w.Title), field("For each of", w.ForEach), field("Arguments", visible.JSON(w.Args)))
}

// add makes a section of the lines that are not empty, or several if they are long.
func (m *slackMessage) add(lines ...string) {
	var section strings.Builder
	flush := func() {
		if section.Len() > 0 {
			m.Blocks = append(m.Blocks, block{"section", text{Type: "plain_text", Text: section.String(), Emoji: new(false)}})
			section.Reset()
		}
	}
	for _, line := range lines {
		if line == "" {
			continue
		}
		if line = visible.Text(line); section.Len() > 0 {
			line = "\n" + line
		}
		for _, r := range line {
			piece := escape(string(r))
			if section.Len()+len(piece) > maxSectionBytes {
				flush()
			}
			section.WriteString(piece)
		}
	}
	flush()
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return name + ": " + value
}
