package main

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	planconfig "github.com/planward/planward/internal/config"
)

func TestTheConfigFileIsTheShops(t *testing.T) {
	text, err := os.ReadFile("planward.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(text), "\r\n", "\n") != config(defaultAddr) {
		t.Error("planward.yaml is out of date: run go generate ./examples/shop")
	}
	t.Setenv("SHOP_URL", "http://127.0.0.1:1234")
	c, err := planconfig.Load("planward.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Models["default"].BaseURL; got != "http://127.0.0.1:1234/v1" {
		t.Errorf("the model is at %s, which is not under SHOP_URL", got)
	}
}

func TestEachCallIsPrintedAsText(t *testing.T) {
	var out strings.Builder
	h := handler(&out)
	for path, body := range map[string]string{
		"/email_customer":      "{\"order_id\": \"1042\",\n\"message\": \"a\u202eb\"}",
		"/v1/chat/completions": `{"messages": []}`,
	} {
		h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", path, strings.NewReader(body)))
	}
	for _, want := range []string{`email_customer {"order_id":"1042","message":"a\u202eb"} -> 200`, "scripted reply"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from %q", want, &out)
		}
	}
}
