package history

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/temporal/codec"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is several times the JSON of the largest history that Temporal keeps.
const maxFileBytes = 512 << 20

var errNotHistory = errors.New("it is not a Temporal history: export one with `temporal workflow show --workflow-id RUN --output json`, and save it as UTF-8")

type Files struct {
	// files are in order of their executions' start.
	files []*file
}

type file struct {
	*Execution
	path string
}

// FromFiles reads the output of `temporal workflow show --output json`, one
// execution to a file. A file may be UTF-8, or UTF-16 with a byte order mark, and may be gzipped.
// keys may be nil. For a history that needs another key, the error wraps a *seal.KeyError.
func FromFiles(keys *seal.Keys, paths ...string) (*Files, error) {
	var f Files
	for _, path := range paths {
		e, err := readFile(path, keys)
		if err != nil {
			return nil, err
		}
		// Of two exports of one execution, the later holds all that the earlier does.
		if i := slices.IndexFunc(f.files, func(known *file) bool { return known.Ref == e.Ref }); i < 0 {
			f.files = append(f.files, &file{e, path})
		} else if e.Last > f.files[i].Last {
			f.files[i] = &file{e, path}
		}
	}
	slices.SortStableFunc(f.files, func(a, b *file) int { return a.Started.Compare(b.Started) })
	// A history without its start names no run, so no audit would come upon it.
	if id := f.WorkflowID(); id != "" {
		first := f.files[slices.IndexFunc(f.files, func(known *file) bool { return known.WorkflowID == id })]
		for _, other := range f.files {
			if other.WorkflowID == "" {
				first.Flaws = append(first.Flaws, Flaw{Text: other.path + " lacks the event that says which execution it is"})
			}
		}
	}
	return &f, nil
}

// WorkflowID returns the id of the run that the files are of: that of the one
// that started first, as a root does before its children.
func (f *Files) WorkflowID() string {
	for _, file := range f.files {
		if file.WorkflowID != "" {
			return file.WorkflowID
		}
	}
	return ""
}

// Except returns the paths of the files that hold none of these executions.
func (f *Files) Except(used []Ref) []string {
	var paths []string
	for _, file := range f.files {
		if !slices.Contains(used, file.Ref) {
			paths = append(paths, file.path)
		}
	}
	return paths
}

func (f *Files) Execution(_ context.Context, workflowID, runID string) (*Execution, error) {
	for _, file := range slices.Backward(f.files) {
		if file.WorkflowID == workflowID && (runID == "" || file.RunID == runID) {
			return file.Execution, nil
		}
	}
	return nil, fmt.Errorf("%w: no file holds it", ErrMissing)
}

func (f *Files) RunIDs(_ context.Context, workflowID string, since time.Time) ([]string, error) {
	var ids []string
	for _, file := range f.files {
		if file.WorkflowID == workflowID && (!file.Closed || file.Ended.After(since)) {
			ids = append(ids, file.RunID)
		}
	}
	return ids, nil
}

func readFile(path string, keys *seal.Keys) (*Execution, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	e, err := read(in, keys)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

// read takes the events one at a time, so that a file that was cut still gives
// those before the cut.
func read(in io.Reader, keys *seal.Keys) (*Execution, error) {
	text, err := asText(in)
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: text, N: maxFileBytes}
	stream := json.NewDecoder(limited)
	if !seekEvents(stream) {
		return nil, errNotHistory
	}
	var d decoder
	for stream.More() {
		var raw json.RawMessage
		if stream.Decode(&raw) != nil {
			break
		}
		var event historypb.HistoryEvent
		if err := (temporalproto.CustomJSONUnmarshalOptions{DiscardUnknown: true}).Unmarshal(raw, &event); err != nil {
			d.flaw("the event after event %d cannot be read: %v", d.Last, err)
			break
		}
		if err := codec.Open(context.Background(), keys, &event); errors.As(err, new(*seal.KeyError)) {
			return nil, err
		} else if err != nil {
			d.flaw("the event after event %d cannot be read: %v", d.Last, err)
			break
		}
		d.add(&event)
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("it is over the limit of %d MiB, which no history reaches", maxFileBytes>>20)
	case d.Last == 0:
		return nil, errNotHistory
	case d.Closed && len(d.Flaws) == 0 && !atEnd(stream):
		d.flaw("the file is damaged after event %d, or holds a second history: give each execution a file of its own", d.Last)
	}
	return d.finish(), nil
}

func asText(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, 64<<10)
	start, err := buffered.Peek(2)
	if errors.Is(err, io.EOF) {
		return nil, errNotHistory
	}
	if err != nil {
		return nil, err
	}
	if start[0] == 0x1f && start[1] == 0x8b {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		buffered = bufio.NewReaderSize(unzipped, 64<<10)
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}

// seekEvents moves into the list of events: the whole document, or its "events".
func seekEvents(stream *json.Decoder) bool {
	token, _ := stream.Token()
	if token != json.Delim('{') {
		return token == json.Delim('[')
	}
	for stream.More() {
		if key, _ := stream.Token(); key == "events" {
			token, _ = stream.Token()
			return token == json.Delim('[')
		}
		if stream.Decode(new(json.RawMessage)) != nil {
			break
		}
	}
	return false
}

// atEnd reports whether the document ends in good order, with nothing after it.
func atEnd(stream *json.Decoder) bool {
	if token, _ := stream.Token(); token != json.Delim(']') {
		return false
	}
	for {
		token, err := stream.Token()
		if token == "events" || token == "eventId" || err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}
