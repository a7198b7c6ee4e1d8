package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/workflows"
)

// A Story is what happened in a run, in order and in plain words. Its texts are not escaped.
type Story struct {
	Entries []StoryEntry
	// Writes are those that were sent, each as it stands now.
	Writes []*workflows.Event
}

// A StoryEntry is one event, or some writes that followed each other under one approval.
type StoryEntry struct {
	At   time.Time
	Text string
	// Detail is a reason, feedback or an error.
	Detail string
	// Version is the plan version that the entry links to, or zero.
	Version int
	// Trouble is true for a failure, a rejection and a write in doubt.
	Trouble bool
	Writes  []*workflows.Event
}

// Tell makes a story of the events of a run's executions.
func Tell(events []workflows.Event, words Wording) (s Story) {
	events = slices.Clone(events)
	writes := map[string]*workflows.Event{}
	for i := range events {
		if e := &events[i]; e.Kind == workflows.EventWrite && e.Tool != "" {
			writes[e.Key] = e
		} else if e.Kind == workflows.EventWrite && writes[e.Key] != nil {
			writes[e.Key].State = e.State
		}
	}
	undoing := false
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == workflows.EventEnd && undoing:
			s.Entries = append(s.Entries, StoryEntry{At: e.At, Text: "The undo ended: " + strings.ToLower(Label(e.Phase))})
			undoing = false
		case e.Kind != workflows.EventWrite:
			undoing = undoing || e.Kind == workflows.EventUndo
			s.Entries = append(s.Entries, entryOf(*e, words))
		case e.Tool != "" && e.State != wire.WriteVoid:
			s.addWrite(e)
		}
	}
	return s
}

func (s *Story) addWrite(w *workflows.Event) {
	s.Writes = append(s.Writes, w)
	how := howLetGo(w.Approval)
	if n := len(s.Entries); n == 0 || s.Entries[n-1].Writes == nil || s.Entries[n-1].Detail != how || s.Entries[n-1].Writes[0].State != w.State {
		s.Entries = append(s.Entries, StoryEntry{At: w.At, Detail: how, Trouble: w.State == wire.WriteFailed || w.State == wire.WriteUnknown})
	}
	last := &s.Entries[len(s.Entries)-1]
	last.Writes = append(last.Writes, w)
	last.Text = Count(len(last.Writes), "write") + " " + map[wire.WriteState]string{
		wire.WriteDone: "made", wire.WriteSent: "under way", wire.WriteFailed: "failed", wire.WriteUnknown: "may or may not have been made",
	}[w.State]
}

// howLetGo says how a write was approved. For an approval that carried over, it names the original approvers.
func howLetGo(a *workflows.Approval) string {
	if a == nil {
		return ""
	}
	if a.Kind == wire.ByCarry && a.By != "" {
		return Approval(&workflows.Approval{By: a.By, People: a.People}) + fmt.Sprintf(", at version %d", a.From)
	}
	return Approval(a)
}

func entryOf(e workflows.Event, words Wording) StoryEntry {
	entry, who := StoryEntry{At: e.At}, "Somebody who gave no name"
	if e.By.Name != "" {
		who = e.By.Describe()
	}
	version := fmt.Sprint("version ", e.Version)
	if e.Run != "" {
		version += ", of a child run"
	}
	switch e.Kind {
	case workflows.EventStart:
		entry.Text = who + " started the run"
	case workflows.EventResume:
		entry.Text = who + " resumed the run"
	case workflows.EventUndo:
		entry.Text = who + " asked for an undo"
	case workflows.EventVersion:
		author := map[string]string{wire.AuthorModel: "The model wrote ", wire.AuthorFile: "The supplied plan became ", wire.AuthorPerson: who + " edited the plan, which created "}
		entry.Text, entry.Version = cmp.Or(author[e.Author], "More calls became known, which created ")+version, e.Version
		if e.Author == wire.AuthorModel {
			entry.Detail = words.Plain(e.Text)
		}
	case workflows.EventGate:
		entry.Text, entry.Version = "The run asked for approval of "+version, e.Version
	case workflows.EventPass:
		entry.Text = fmt.Sprintf("Version %d: %s", e.Version, Approval(e.Approval))
	case workflows.SignalApprove:
		if entry.Text = who + " approved " + version; len(e.Except) > 0 {
			entry.Detail = "Left out: " + strings.Join(e.Except, ", ")
		}
	case workflows.SignalReject:
		if entry.Text, entry.Trouble = who+" rejected "+version, e.Text == ""; e.Text != "" {
			entry.Text, entry.Detail = who+" asked for changes to "+version, e.Text
		}
	case workflows.EventQuestion:
		entry.Text, entry.Detail = "The run asked a question", e.Text
	case workflows.SignalAnswer:
		entry.Text, entry.Detail = who+" answered", e.Text
	case workflows.EventFailure:
		entry.Text, entry.Detail, entry.Trouble = "A step went wrong", words.Plain(e.Text), true
	case workflows.EventCancel:
		if entry.Text = "The run was canceled " + e.Text; !strings.HasPrefix(e.Text, "by ") {
			entry.Text, entry.Detail = "The run was canceled", e.Text
		}
	default:
		entry.Text = "It ended: " + strings.ToLower(Label(e.Phase))
	}
	return entry
}

// Reversed returns the keys of the writes that an undo has reversed.
func (s Story) Reversed() map[string]bool {
	reversed := map[string]bool{}
	for _, w := range s.Writes {
		if w.Undoes != "" && w.State == wire.WriteDone {
			reversed[w.Undoes] = true
		}
	}
	return reversed
}
