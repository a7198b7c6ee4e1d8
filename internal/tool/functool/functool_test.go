package functool

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

type order struct {
	ID   int64  `json:"id" jsonschema:"the order's number"`
	Note string `json:"note,omitempty"`
}

func TestTypedFunction(t *testing.T) {
	calls := 0
	echo, err := New(plan.Tool{Name: "echo"}, func(_ context.Context, o order) (order, error) {
		calls++
		return o, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range []json.RawMessage{echo.Spec().Input, echo.Spec().Output} {
		if text := string(schema); !strings.Contains(text, `"required":["id"]`) || !strings.Contains(text, "the order's number") {
			t.Errorf("schema is %s", text)
		}
	}
	_, err = echo.Call(t.Context(), json.RawMessage(`{"id":"one"}`))
	if outcome, _ := tool.Classify(err); outcome != tool.Refused || calls != 0 {
		t.Errorf("wrong arguments: %s after %d calls", outcome, calls)
	}
	if got, err := echo.Call(t.Context(), json.RawMessage(`{"id":9007199254740993}`)); string(got) != `{"id":9007199254740993}` {
		t.Errorf("result is %s, %v", got, err)
	}
}

func TestArgumentsNeedNames(t *testing.T) {
	_, err := New(plan.Tool{Name: "f"}, func(context.Context, string) (int, error) { return 0, nil })
	if err == nil || !strings.Contains(err.Error(), "use a struct") {
		t.Errorf("error is %v", err)
	}
}
