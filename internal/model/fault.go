package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
)

// A fault is an error as a provider reported it.
type fault struct {
	status  int
	message string
	// text is the message with its codes, in lower case, for matching.
	text string
	html bool
	// inReply is set for an error inside a 200, which may have been billed.
	inReply bool
}

func (f fault) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(f.text, word) })
}

func parseFault(status int, body []byte) fault {
	f := fault{status: status, html: bytes.HasPrefix(body, []byte("<")), inReply: status/100 == 2}
	if f.html {
		return f
	}
	var codes []string
	f.message = f.describe(body, &codes, 0)
	if f.message == "" && len(codes) == 0 {
		f.message = string(body)
	}
	f.text = strings.ToLower(f.message + " " + strings.Join(codes, " "))
	f.message = cmp.Or(f.message, strings.Join(codes, " "))
	return f
}

// describe finds the message in any of the shapes that errors come in: text,
// an object, or a list, under error, message or detail. It skips the rest,
// which may quote the prompt and so match anything.
func (f *fault) describe(value json.RawMessage, codes *[]string, depth int) string {
	var text string
	if len(value) == 0 || depth > 5 || json.Unmarshal(value, &text) == nil {
		return text
	}
	var parts []json.RawMessage
	if json.Unmarshal(value, &parts) != nil {
		var fields object
		if json.Unmarshal(value, &fields) != nil {
			return ""
		}
		for _, key := range []string{"type", "code", "status", "status_code", "param"} {
			if !present(fields[key]) {
				continue
			}
			code := strings.Trim(string(fields[key]), `"`)
			*codes = append(*codes, code)
			if n, err := strconv.Atoi(code); err == nil && f.inReply && n >= 400 && n < 600 {
				f.status = n
			}
		}
		parts = []json.RawMessage{fields["error"], fields["message"], fields["detail"], fields["loc"], fields["msg"], fields["metadata"], fields["raw"]}
	}
	var found []string
	for _, part := range parts {
		if text := f.describe(part, codes, depth+1); text != "" {
			found = append(found, text)
		}
	}
	return strings.Join(found, ": ")
}

var (
	noQuota = regexp.MustCompile(`insufficient_quota|credit_balance_exhausted|billing_hard_limit|billing_not_active|` +
		`credit balance is too low|insufficient (balance|credits)`)
	rateLimited = regexp.MustCompile(`rate[ _-]?limit|too many requests|tokens per min`)
	badKey      = regexp.MustCompile(`(invalid|incorrect)[ _]api[ _]key|api key not valid|valid api key|authentication_error`)
	noModel     = regexp.MustCompile(`model_not_found|deploymentnotfound|model_decommissioned|(invalid|unknown)[ _]model|not a valid model|` +
		`model.{0,120}(not found|not exist)|not_found_error.*model|model.*not_found_error`)
	overflow = regexp.MustCompile(`context[ _](length|size|window|limit)|maximum number of tokens|maximum prompt length|` +
		`(prompt|input|messages) (is )?too long|too_many_prompt_tokens|reduce the length of the messages`)
	statedWindow = regexp.MustCompile(`(?:context|prompt) (?:length|size|window) (?:is |of |is only |\()?([\d,]+)|` +
		`> ([\d,]+) maximum|tokens allowed \(([\d,]+)\)|([\d,]+) maximum context length`)
	noTools = regexp.MustCompile(`(not|n't|no endpoints found that) support (tool|function)|` +
		`(tools?|tool[ _](use|calling|calls)|function[ _]calling)\W{0,2} (is |are )?(not supported|not enabled|unsupported)|` +
		`unsupported parameter: 'tools'|requires --jinja|--enable-auto-tool-choice`)
	badOutput = regexp.MustCompile(`tool_use_failed|json_validate_failed|output_parse_failed`)
	filtered  = regexp.MustCompile(`content_filter|content_policy_violation|invalid_prompt`)
	// formatFailed is how Ollama and llama.cpp's relatives say that they cannot use a format.
	formatFailed = regexp.MustCompile(`required for format|response_format|json[ _]schema|(parse|parsing|initialize|compile) grammar|grammar error`)
)

// refusesForm reports a refusal of the request's wording that has the status
// of some other fault. It comes before the model runs, so it is not billed.
func (f fault) refusesForm(call *call) bool {
	sentFormat := len(call.Prompt.Schema) > 0 && call.dialect.format != formatPrompt
	return f.status == http.StatusInternalServerError && !f.inReply && sentFormat && formatFailed.MatchString(f.text) ||
		f.status == http.StatusNotFound && !f.inReply && call.marks() && markerField.MatchString(f.text)
}

// refusesTools reports a refusal that another toolMode may answer.
func (f fault) refusesTools(call *call) bool {
	return len(call.Prompt.Tools) > 0 && !call.viaResponses && f.status < http.StatusInternalServerError && !f.inReply &&
		(toolsNeedEffortNone.MatchString(f.text) || call.dialect.tools == toolsWithoutReasoning && f.mentions("reasoning_effort", "reasoning.effort", "'none'"))
}

// classify says what a fault means for the run. It also reports whether the
// cause is known, in which case no rewording of the request would help.
func (c *Client) classify(f fault, call *call) (failure *Error, explained bool) {
	name := c.endpoint.Name
	refused := !f.inReply && f.status < 500 && f.status != http.StatusRequestTimeout
	failure = &Error{Usage: Usage{Known: refused}}
	say := func(outcome wire.ModelOutcome, cause, fix string) {
		failure.Outcome = outcome
		failure.Message = fmt.Sprintf("%s (HTTP %d", cause, f.status)
		if said := c.secrets.quote(f.message); said != "" {
			failure.Message += ": " + said
		}
		failure.Message += ")"
		if fix != "" {
			failure.Message += ": " + fix
		}
	}
	const checkAddress = "check base_url, which usually ends in /v1"
	switch {
	case f.status == http.StatusPaymentRequired || noQuota.MatchString(f.text):
		say(wire.ModelBlocked, "the account for "+name+" has no quota or credit left", "add credit, or raise its spending limit")
	case f.status == http.StatusUnauthorized || badKey.MatchString(f.text):
		if c.endpoint.APIKey == "" {
			say(wire.ModelBlocked, c.where()+" wants an API key", "set the model's api_key, or OPENAI_API_KEY")
		} else {
			say(wire.ModelBlocked, c.where()+" refused the API key", "check the model's api_key")
		}
	case f.status == http.StatusTooManyRequests || (f.status != http.StatusRequestEntityTooLarge && rateLimited.MatchString(f.text)):
		say(wire.ModelDown, name+" is rate limited", "")
	case f.status == http.StatusRequestEntityTooLarge || overflow.MatchString(f.text):
		say(wire.ModelOverflow, "the prompt is too long for "+name, "set its context_window, or use a model with a larger one")
		failure.Window = firstNumber(statedWindow, f.text)
	case badOutput.MatchString(f.text):
		say(wire.ModelInvalid, name+" wrote a reply that its provider rejected", "")
		failure.Usage = Usage{}
	case filtered.MatchString(f.text):
		say(wire.ModelInvalid, "the provider's content filter stopped the call to "+name, "")
	case f.refusesForm(call):
		say(wire.ModelBlocked, c.where()+" cannot use the form of the request for "+name, "set its structured_output to auto or prompt")
		failure.Usage = unbilled
		return failure, false
	case f.refusesTools(call):
		say(wire.ModelNoTools, name+" cannot call tools while it reasons", "route this task to another model")
		return failure, false
	case len(call.Prompt.Tools) > 0 && noTools.MatchString(f.text):
		say(wire.ModelNoTools, name+" cannot call tools", "turn tool calling on in its server, or route this task to another model")
	case f.status >= 500 || f.status == http.StatusRequestTimeout:
		say(wire.ModelDown, c.where()+" failed", "")
	case call.viaResponses && refused && f.status != http.StatusForbidden:
		say(wire.ModelNoTools, name+" calls tools only over the Responses API, which "+c.where()+" refused", "route this task to another model")
		return failure, false
	case noModel.MatchString(f.text) && c.endpoint.Listing.Retired(time.Now()):
		say(wire.ModelBlocked, name+" was retired on "+c.endpoint.Listing.Retires, "set the model's name to a current one")
	case noModel.MatchString(f.text):
		say(wire.ModelBlocked, c.where()+" has no model named "+name, "check the model's name, and that the account may use it")
	case f.status == http.StatusForbidden:
		say(wire.ModelBlocked, c.where()+" denied access to "+name, "check what the api_key may use, and base_url")
	case f.status/100 == 3:
		say(wire.ModelBlocked, c.where()+" redirects elsewhere, and redirects are not followed", "set base_url to the final address")
	case f.html:
		say(wire.ModelBlocked, c.where()+" sent a web page, not a chat reply", checkAddress)
		failure.Usage = unbilled
	case f.status == http.StatusNotFound || f.status == http.StatusMethodNotAllowed || f.mentions("unexpected endpoint"):
		say(wire.ModelBlocked, c.where()+" has no such chat endpoint or model", checkAddress+", and the model's name")
	case f.status/100 == 2:
		say(wire.ModelDown, name+" failed while it replied", "")
	default:
		say(wire.ModelBlocked, c.where()+" refused the request for "+name, "check the model's settings in the config")
		return failure, false
	}
	return failure, true
}
