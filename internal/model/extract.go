package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	byteOrderMark = "\uFEFF"
	maxJSONDepth  = 100
	// maxStrayBrackets bounds the rescans that brackets in prose can cause.
	maxStrayBrackets = 16
)

var (
	errNoJSON   = errors.New("the reply holds no JSON")
	errCutJSON  = errors.New("the reply's JSON is not complete: a bracket or quote is never closed")
	errManyJSON = errors.New("the reply holds several JSON values, and must hold one")
	errDeepJSON = fmt.Errorf("the reply's JSON is nested more than %d deep", maxJSONDepth)

	wholeFence = regexp.MustCompile("(?s)^```[A-Za-z]*\\s(.*)```$")
	// opensJSON tells the start of JSON from a bracket in prose.
	opensJSON = regexp.MustCompile(`^(\{\s*(["']|\w+\s*:|//|/\*|$)|\[\s*(["{\[]|([-\d.]+|true|false|null)\s*(,|$)|$))`)
	// continuesAfterClose matches the rest of an object that was closed too early.
	continuesAfterClose = regexp.MustCompile(`^[\s\]}]*,\s*["{]`)
)

// ExtractJSON returns the JSON value in a model's reply, as it was written. It
// takes off reasoning, code fences and prose, but never repairs, completes or
// picks a part out of broken JSON, and never guesses between two values.
func ExtractJSON(content string) (json.RawMessage, error) {
	text := strings.TrimSpace(strings.TrimPrefix(content, byteOrderMark))
	if !json.Valid([]byte(text)) {
		_, text = splitThinking(text)
		// Some templates open the tag in the prompt. One before a line break
		// cannot be inside a JSON string.
		for _, end := range []string{"</think>\n", "</think>\r\n"} {
			if _, after, found := strings.Cut(text, end); found {
				text = after
			}
		}
		text = strings.TrimSpace(text)
	}
	bare := text
	if match := wholeFence.FindStringSubmatch(text); match != nil {
		bare = strings.TrimSpace(match[1])
	}
	if !json.Valid([]byte(bare)) {
		return searchProse(text)
	}
	if _, err := bracketed(bare); errors.Is(err, errDeepJSON) {
		return nil, err
	}
	return json.RawMessage(bare), nil
}

// splitThinking separates a leading reasoning block from the answer.
func splitThinking(content string) (thought, answer string) {
	for _, tag := range []string{"think", "thinking", "thought"} {
		if rest, found := strings.CutPrefix(strings.TrimSpace(content), "<"+tag+">"); found {
			thought, answer, _ = strings.Cut(rest, "</"+tag+">")
			return strings.TrimSpace(thought), strings.TrimSpace(answer)
		}
	}
	return "", content
}

// searchProse picks the likeliest bracketed span, and fails if that is broken.
func searchProse(text string) (json.RawMessage, error) {
	var best string
	var bestRank, strays int
	verdict := errNoJSON
	for at := 0; ; {
		offset := strings.IndexAny(text[at:], "{[")
		if offset < 0 {
			break
		}
		before := text[at : at+offset]
		if strings.Contains(before, "</think>") {
			best, bestRank, verdict = "", 0, errNoJSON
		}
		at += offset
		span, err := bracketed(text[at:])
		if err != nil {
			if strays++; errors.Is(err, errDeepJSON) || strays > maxStrayBrackets || opensJSON.MatchString(text[at:]) || isFenced(before) {
				return nil, err
			}
			at++
			continue
		}
		at += len(span)
		var problem error
		if err := json.Unmarshal([]byte(span), new(json.RawMessage)); err != nil {
			if !opensJSON.MatchString(span) {
				continue
			}
			problem = fmt.Errorf("the reply's JSON is not valid: %w", err)
		} else if continuesAfterClose.MatchString(text[at:]) {
			problem = errors.New("the reply's JSON goes on after its last bracket")
		}
		switch rank := rankOf(span, before); {
		case rank > bestRank:
			best, bestRank, verdict = span, rank, problem
		case rank == bestRank && span != best && verdict == nil:
			verdict = errManyJSON
		}
	}
	if verdict != nil {
		return nil, verdict
	}
	return json.RawMessage(best), nil
}

// rankOf puts fenced values first, and values with keys or strings before the
// likes of [1] and {}, which prose is full of.
func rankOf(span, before string) int {
	rank := 1
	if strings.ContainsAny(span, `"':`) {
		rank++
		if strings.Contains(span, "{") {
			rank++
		}
	}
	if isFenced(before) {
		rank += 3
	}
	return rank
}

var openFence = regexp.MustCompile("(?i)```(json\\w?)?[ \t]*\r?\n?\\s*$")

func isFenced(before string) bool { return openFence.MatchString(before) }

// bracketed returns text up to the bracket that closes its first one.
func bracketed(text string) (string, error) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case quoted && b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
		case b == '{' || b == '[':
			if depth++; depth > maxJSONDepth {
				return "", errDeepJSON
			}
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return text[:i+1], nil
			}
		}
	}
	return "", errCutJSON
}
