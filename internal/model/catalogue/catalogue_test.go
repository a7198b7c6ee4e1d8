package catalogue

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/plan"
)

const liteLLMSample = `{
	"sample_spec": {"max_input_tokens": "the most, if known", "litellm_provider": "one of many", "mode": "one of many"},
	"deepseek-pro": {"litellm_provider": "deepseek", "mode": "chat", "input_cost_per_token": 1e-7, "output_cost_per_token": 1e-7},
	"deepseek/deepseek-pro": {"litellm_provider": "deepseek", "mode": "chat", "input_cost_per_token": 1.32e-6, "output_cost_per_token": 3.96e-6,
		"cache_read_input_token_cost": 4.4e-8, "off_peak_pricing": {"input_cost_per_token": 6.6e-7}, "supports_reasoning": true, "max_input_tokens": 1000000},
	"luna": {"litellm_provider": "openai", "mode": "chat", "input_cost_per_token": 2e-7, "output_cost_per_token": 1.2e-6,
		"cache_creation_input_token_cost": 2.5e-7, "input_cost_per_token_above_272k_tokens_priority": 9e-6,
		"input_cost_per_token_above_128k_tokens": 3e-7, "input_cost_per_token_above_272k_tokens": 4e-7, "output_cost_per_token_above_272k_tokens": 1.8e-6,
		"cache_creation_input_token_cost_above_272k_tokens": 5e-7, "deprecation_date": "2030-01-02", "max_output_tokens": 128000},
	"dated-20240101": {"litellm_provider": "openai", "mode": "chat", "input_cost_per_token": 1e-6},
	"dated-20250101": {"litellm_provider": "openai", "mode": "chat", "input_cost_per_token": 2e-6},
	"unpriced": {"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 10},
	"embedder": {"litellm_provider": "openai", "mode": "embedding", "input_cost_per_token": 1e-6},
	"elsewhere": {"litellm_provider": "bedrock", "mode": "chat", "input_cost_per_token": 1e-6}}`

const catwalkSample = `[
	{"id": "deepseek", "api_endpoint": "https://api.deepseek.com/v1", "models": [{"id": "deepseek-pro", "cost_per_1m_in": 0.435, "cost_per_1m_out": 0.87}]},
	{"id": "openai", "api_endpoint": "$OPENAI_API_ENDPOINT", "models": [{"id": "unpriced", "cost_per_1m_in": 0.39999999999999997, "cost_per_1m_out": 2}]},
	{"id": "openrouter", "api_endpoint": "https://openrouter.ai/api/v1", "models": [
		{"id": "a/writes", "cost_per_1m_in": 2, "cost_per_1m_out": 10, "cost_per_1m_in_cached": 2.5, "cost_per_1m_out_cached": 0.2},
		{"id": "a/swapped", "cost_per_1m_in": 0.3, "cost_per_1m_out": 2.5, "cost_per_1m_in_cached": 0.03, "cost_per_1m_out_cached": 2.5},
		{"id": "a/gift:free"}, {"id": "a/subscription", "context_window": 9}]}]`

func fetch(t *testing.T, source Source, status int, body string) (List, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	return source.Fetch(t.Context(), server.URL)
}

func fetched(t *testing.T) Catalogue {
	c := Catalogue{}
	for i, body := range []string{liteLLMSample, catwalkSample} {
		var err error
		if c[Sources[i].Name], err = fetch(t, Sources[i], http.StatusOK, body); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

func TestFindReadsBothFormatsAndPrefersLiteLLM(t *testing.T) {
	c := fetched(t)
	luna := &plan.Price{Input: 0.2, Output: 1.2, CacheWrite: 0.25, Long: plan.LongPrice{Above: 128000, Input: 0.4, Output: 1.8, CacheWrite: 0.5}}
	for key, want := range map[string]*Model{
		"api.deepseek.com deepseek-pro": {Price: &plan.Price{Input: 1.32, Output: 3.96, CacheRead: 0.044}, Window: 1000000, Reasons: true},
		OpenAI + " luna":                {Price: luna, MaxOutput: 128000, Retires: "2030-01-02"},
		Azure + " luna-2026-01-31":      {Price: luna, MaxOutput: 128000},
		OpenAI + " dated":               {Price: &plan.Price{Input: 2}},
		OpenAI + " dated-20240101":      {Price: &plan.Price{Input: 1}},
		OpenAI + " unpriced":            {Price: &plan.Price{Input: 0.4, Output: 2}},
		"openrouter.ai a/writes":        {Price: &plan.Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5}},
		"openrouter.ai a/swapped":       {Price: &plan.Price{Input: 0.3, Output: 2.5, CacheRead: 0.03}},
		"openrouter.ai a/gift:free":     {Price: &plan.Price{}},
		"openrouter.ai a/subscription":  {Window: 9},
		OpenAI + " luna-tuned":          nil,
		OpenAI + " embedder":            nil,
		"llm.example.com luna":          nil,
	} {
		host, name, _ := strings.Cut(key, " ")
		var got *Model
		if listing := c.Find(host, name); listing != nil {
			got = &listing.Model
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got)\n%s", key, diff)
		}
	}
}

func TestFetchRefusesWhatIsNoList(t *testing.T) {
	for body, want := range map[string]string{"<html>": "not in the format", "{}": "holds no price", catwalkSample: "not in the format of litellm"} {
		if _, err := fetch(t, Sources[0], http.StatusOK, body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", body, err, want)
		}
	}
	if _, err := fetch(t, Sources[0], http.StatusBadGateway, liteLLMSample); err == nil || !strings.Contains(err.Error(), "502") {
		t.Errorf("got %v", err)
	}
}

func TestOpenTakesTheNewerCopyOfEachList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.json")
	if c, err := Open(path); err != nil || !cmp.Equal(c, BuiltIn()) {
		t.Errorf("with nothing saved, the catalogue is not the built-in one (%v)", err)
	}
	saved := fetched(t)
	saved["litellm"], saved["catwalk"] = List{"2999-01-01", saved["litellm"].Models}, List{"2001-01-01", saved["catwalk"].Models}
	if err := os.WriteFile(path, saved.Encode(), 0o600); err != nil {
		t.Fatal(err)
	}
	if c, err := Open(path); err != nil || !cmp.Equal(c, Catalogue{"litellm": saved["litellm"], "catwalk": BuiltIn()["catwalk"]}) {
		t.Errorf("the lists are of %s and %s (%v)", c["litellm"].Date, c["catwalk"].Date, err)
	}
	for _, text := range []string{`{"litellm": {`, `{"litellm": {}}`, `{"litellm": {"date": "2999-01-01", "models": {"a b": {"price": {"input": -1}}}}}`} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "prices refresh") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestTheModelsThatTheDocsNameArePricedAndNotRetiring(t *testing.T) {
	listed, err := time.Parse(time.DateOnly, BuiltIn()["litellm"].Date)
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob("../../../docs/*.md")
	named := 0
	for _, page := range append(pages, "../../../README.md", "../../config/models.go", "../../config/scaffold/planward.yaml.tmpl") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?:name: |MODEL=|defaultModel = ")((gpt|claude)-[\w.-]+)`).FindAllStringSubmatch(string(text), -1) {
			named++
			listing := BuiltIn().Find(map[string]string{"gpt": OpenAI, "claude": Anthropic}[match[2]], match[1])
			if listing == nil || listing.Price == nil || listing.Retired(listed.AddDate(0, 3, 0)) {
				t.Errorf("%s names %s, which is listed as %+v", page, match[1], listing)
			}
		}
	}
	if named == 0 {
		t.Error("no page names a model")
	}
}
