package shop

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/toolserver"
)

type visit struct {
	*Shop
	t   *testing.T
	url string
}

func open(t *testing.T) visit {
	s := New()
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return visit{s, t, server.URL}
}

func (v visit) want(method, path, key, body string, status int, part string) string {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.url+"/"+path, strings.NewReader(body))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(reply), part) {
		v.t.Errorf("%s %.80s: %d %s; want %d with %s", path, body, response.StatusCode, reply, status, part)
	}
	return string(reply)
}

func TestOnlyEmailIsIdempotent(t *testing.T) {
	v := open(t)
	const order = `{"order_id": "1077"}`
	v.want("POST", "get_order", "", order, 200, `"refunded":false,"replaced":false`)
	for range 2 {
		v.want("POST", "issue_refund", "a", `{"order_id": "1077", "amount": 89}`, 200, `"refunded":true`)
		v.want("POST", "send_replacement", "b", order, 200, `"shipped"`)
		v.want("POST", "email_customer", "c", `{"order_id": "1077", "message": "Hello"}`, 200, `"sent":true`)
	}
	v.want("POST", "email_customer", "c", `{"order_id": "1077", "message": "Other"}`, 422, "other arguments")
	v.want("POST", "email_customer", "d", `{"order_id": "1077", "message": "Hello"}`, 200, `"sent":true`)
	v.want("POST", "get_order", "", order, 200, `"refunded":true,"replaced":true`)
	v.want("POST", "check_stock", "", `{"item": "blender"}`, 200, `"in_stock":12`)

	var effects []toolserver.Effect
	if err := json.Unmarshal([]byte(v.want("GET", "effects", "", "", 200, "Refunded $89.00 for order 1077.")), &effects); err != nil {
		t.Fatal(err)
	}
	var keys string
	for _, e := range effects {
		keys += e.Key
	}
	if keys != "abcabd" || len(v.Calls()) != 11 {
		t.Errorf("%d calls had effects with the keys %q, want 11 and abcabd", len(v.Calls()), keys)
	}
}

func TestARefusedCallIsCountedAndChangesNothing(t *testing.T) {
	v := open(t)
	cases := []struct {
		tool, body string
		status     int
		part       string
	}{
		{"get_order", `{"order_id": "9999"}`, 404, "no order"},
		{"get_order", `{"order_id": 1042}`, 400, "order_id"},
		{"get_order", `{"order": "1042"}`, 400, "unknown field"},
		{"get_order", `{"order_id"`, 400, "not JSON"},
		{"get_policy", strings.Repeat(" ", 1<<20+1), 400, "too large"},
		{"check_stock", `{"item": "piano"}`, 404, "does not sell"},
		{"send_replacement", `{"order_id": "1042"}`, 409, "out of stock"},
		{"send_replacement", `{"order_id": "1003"}`, 409, "45 days ago"},
		{"cancel_replacement", `{"order_id": "1077"}`, 409, "no replacement"},
		{"issue_refund", `{"order_id": "1003", "amount": 1}`, 409, "45 days ago"},
		{"issue_refund", `{"order_id": "1042", "amount": 40}`, 422, "39.99"},
		{"issue_refund", `{"order_id": "1042", "amount": -1}`, 422, "above 0"},
		{"email_customer", `{"order_id": "1042"}`, 422, "empty"},
	}
	for _, c := range cases {
		v.want("POST", c.tool, "", c.body, c.status, c.part)
	}
	if calls := v.want("GET", "calls", "", "", 200, ""); strings.Count(calls, `"tool"`) != len(cases) {
		t.Errorf("calls = %s", calls)
	}
	v.want("GET", "effects", "", "", 200, "[]")
}
