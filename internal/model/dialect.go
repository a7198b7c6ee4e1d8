package model

import (
	"regexp"
	"strconv"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/model/catalogue"
)

// A format is a way to ask for JSON, from the tightest to the loosest.
type format int

const (
	formatSchema format = iota
	formatObject
	formatPrompt
)

var formats = map[string]format{"json_schema": formatSchema, "json_object": formatObject, "prompt": formatPrompt}

// An echo says when earlier reasoning is sent back in a chat with tool calls.
type echo int

const (
	echoIfAny echo = iota
	echoAlways
	echoNever
)

// A toolMode is a way to offer tools. OpenAI's newer models refuse them over
// chat completions while they reason, and some cannot stop reasoning.
type toolMode int

const (
	toolsAsConfigured toolMode = iota
	toolsWithoutReasoning
	toolsViaResponses
)

// A dialect is the wording of a request that one endpoint accepts.
type dialect struct {
	format  format
	echo    echo
	tools   toolMode
	markers markers
	// completionTokens sends the cap as max_completion_tokens, not max_tokens.
	completionTokens bool
	// outputCeiling is the largest cap that the endpoint takes, or 0.
	outputCeiling int

	noTemperature, noStreamUsage, noSystemRole, noExtraContent, noDetails bool
}

func firstDialect(e Endpoint) dialect {
	d := dialect{
		completionTokens: isOpenAIReasoner(e.Name) || e.host() == catalogue.OpenAI,
		markers:          markersFor(e),
		noTemperature:    isOpenAIReasoner(e.Name) && e.ReasoningEffort != openai.ReasoningEffortNone,
	}
	if strings.Contains(strings.ToLower(e.Name), "deepseek") {
		d.echo = echoAlways
	}
	// Anthropic may accept a response format and ignore it, which no refusal would reveal.
	if e.host() == catalogue.Anthropic {
		d.format = formatPrompt
	}
	if forced, ok := formats[e.StructuredOutput]; ok {
		d.format = forced
	}
	return d
}

// A negotiation looks for a dialect that the endpoint accepts for one request.
// Each change to the request can be made only a few times, so it always ends.
type negotiation struct {
	dialect
	start    dialect
	endpoint Endpoint
	request  Request
	adapted  map[string]bool
	// requestAtFault is set when this request's schema or tools, not the endpoint,
	// may be why the format was refused.
	requestAtFault bool
}

func (c *Client) negotiate(r Request) *negotiation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &negotiation{
		dialect: c.dialect, start: c.dialect, endpoint: c.endpoint, request: r,
		adapted: map[string]bool{}, requestAtFault: c.tookSchema || len(r.Prompt.Tools) > 0,
	}
}

// remember keeps a dialect that worked. One awkward schema must not loosen the
// format for every later call, so a looser format is kept only if the endpoint itself needs it.
func (c *Client) remember(n *negotiation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(n.request.Prompt.Schema) > 0 && n.format == formatSchema {
		c.tookSchema = true
	}
	if n.dialect == n.start {
		return
	}
	learned := n.dialect
	if n.requestAtFault || n.format == n.start.format {
		learned.format = c.dialect.format
	}
	c.dialect = learned
}

var (
	outputCeiling = regexp.MustCompile(`(?:at most|less than or equal to|max_tokens: \d+ >|range of max_tokens (?:is|should be) \[1,) \W?(\d+)`)
	unknownField  = regexp.MustCompile(`unsupported|not support|not permitted|not allowed|unknown|unrecognized|unexpected|extra_forbidden|deprecated|instead`)
	systemRole    = regexp.MustCompile(`not support 'system'|system role (is )?not supported|developer instruction is not enabled`)
	badSchema     = regexp.MustCompile(`invalid (json )?schema|schema conversion|grammar|too (complex|large|many)`)
	badSignature  = regexp.MustCompile(`(invalid|corrupted).{0,20}signature`)
	// toolsNeedEffortNone is "Function tools with reasoning_effort are not supported for …".
	toolsNeedEffortNone = regexp.MustCompile(`tools.{0,40}reasoning[_ .]effort.{0,40}not supported|tools.*/responses`)
)

// adapt rewords the request after a refusal, and reports whether it could.
func (n *negotiation) adapt(f fault, call *call) bool {
	once := func(what string, applies bool) bool {
		if !applies || n.adapted[what] {
			return false
		}
		n.adapted[what] = true
		return true
	}
	field := "max_tokens"
	if n.completionTokens {
		field = "max_completion_tokens"
	}
	ceiling := firstNumber(outputCeiling, f.text)
	prompt := n.request.Prompt
	_, forced := formats[n.endpoint.StructuredOutput]
	switch {
	case f.refusesTools(call):
		return n.adaptTools()
	case once("markers", call.marks() && markerField.MatchString(f.text)):
		n.markers = noMarkers
	case once("ceiling", f.mentions("max_tokens", "max_completion_tokens") && ceiling > 0 && ceiling < n.request.MaxTokens):
		n.outputCeiling = ceiling
	// A complaint about the cap's value is no reason to rename it: a server may
	// ignore the other name, and then nothing would bound the reply.
	case once("field", f.mentions(field) && unknownField.MatchString(f.text)):
		n.completionTokens = !n.completionTokens
	case f.mentions(field) && n.halveGuess():
		n.outputCeiling = n.request.MaxTokens
	case once("temperature", f.mentions("temperature") && n.endpoint.Temperature != nil && !n.noTemperature):
		n.noTemperature = true
	case once("usage", f.mentions("stream_options", "include_usage") && n.endpoint.Stream && !n.noStreamUsage):
		n.noStreamUsage = true
	case once("system", systemRole.MatchString(f.text) && hasSystem(prompt) && !n.noSystemRole):
		n.noSystemRole = true
	case once("extra", f.mentions("extra_content") && unknownField.MatchString(f.text) && hasToolCalls(prompt)):
		n.noExtraContent = true
	case once("details", (f.mentions("reasoning_details") || badSignature.MatchString(f.text)) && hasDetails(prompt) && !n.noDetails):
		n.noDetails = true
	case once("echo", f.mentions("reasoning_content") && hasToolCalls(prompt)):
		n.echo = echoAlways
		if unknownField.MatchString(f.text) {
			n.echo = echoNever
		}
	// Providers word this refusal in too many ways to match, so any other counts.
	case len(prompt.Schema) > 0 && !forced && call.dialect.format != formatPrompt:
		n.format++
		n.requestAtFault = n.requestAtFault || badSchema.MatchString(f.text) || !describesObject(prompt.Schema)
	// A gateway may refuse the markers in any words, since they make a message's
	// content a list. Then the format was never the cause.
	case once("markers", call.marks()):
		n.markers, n.format = noMarkers, n.start.format
	default:
		return false
	}
	return true
}

// adaptTools moves to the next way of offering tools, if there is one.
func (n *negotiation) adaptTools() bool {
	if len(n.request.Prompt.Tools) == 0 || n.tools == toolsViaResponses {
		return false
	}
	n.tools++
	return true
}

// halveGuess lowers a cap that was only a guess at what an unlisted model takes.
func (n *negotiation) halveGuess() bool {
	if n.endpoint.Listing != nil || n.endpoint.MaxOutputTokens > 0 || n.request.MaxTokens <= defaultOutputTokens {
		return false
	}
	n.request.MaxTokens = max(defaultOutputTokens, n.request.MaxTokens/2)
	return true
}

// firstNumber returns the first group of pattern that matches text, or 0.
func firstNumber(pattern *regexp.Regexp, text string) int {
	for i, group := range pattern.FindStringSubmatch(text) {
		if n, err := strconv.Atoi(strings.ReplaceAll(group, ",", "")); i > 0 && err == nil {
			return n
		}
	}
	return 0
}
