package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

type shop struct{ http.Handler }

func newShop(t *testing.T) shop {
	t.Helper()
	db, err := load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	return shop{newServer(db, io.Discard)}
}

// post takes a tool's name, a space and its arguments.
func (s shop) post(call, key string) (int, string) {
	name, body, _ := strings.Cut(call, " ")
	r, w := httptest.NewRequest(http.MethodPost, "/"+name, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Idempotency-Key", key)
	s.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func (s shop) state() string {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/db", nil))
	return w.Body.String()
}

const (
	cancelW1 = `cancel_pending_order {"order_id": "#W1", "reason": "no longer needed"}`
	swapW1   = `modify_pending_order_items {"order_id": "#W1", "item_ids": ["small"], "new_item_ids": ["large"], "payment_method_id": "gift_card_1"}`
	payW1    = `modify_pending_order_payment {"order_id": "#W1", "payment_method_id": "paypal_1"}`
	returnW2 = `return_delivered_order_items {"order_id": "#W2", "item_ids": ["small"], "payment_method_id": "gift_card_1"}`
	swapW2   = `exchange_delivered_order_items {"order_id": "#W2", "item_ids": ["small"], "new_item_ids": ["large"], "payment_method_id": "paypal_1"}`
)

func with(call string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(call) }

func TestARefusalSaysWhyAndChangesNothing(t *testing.T) {
	for _, c := range []struct{ first, call, want string }{
		{"", with(cancelW1, "#W1", "#W9"), `no order "#W9"`},
		{"", with(cancelW1, "#W1", "#W2"), "is delivered"},
		{"", with(returnW2, "#W2", "#W1"), "is pending"},
		{cancelW1, cancelW1, "is cancelled"},
		{swapW1, cancelW1, "items modified"},
		{swapW1, swapW1, "items modified"},
		{returnW2, swapW2, "is return requested"},
		{swapW2, returnW2, "is exchange requested"},
		{"", with(payW1, "paypal_1", "credit_card_1"), "already paid"},
		{"", with(payW1, "paypal_1", "gift_card_1"), "holds 7.00, and 20.20 is due"},
		{"", with(payW1, "paypal_1", "paypal_2"), "no payment method"},
		{"", with(swapW1, `"small"`, `"small", "small"`, `"large"`, `"large", "large"`), "holds 7.00, and 12.40 is due"},
		{"", with(swapW1, `"large"`, `"large", "large"`), "differ in length"},
		{"", with(swapW1, "large", "oak"), "not a variant of Mug"},
		{"", with(swapW2, "large", "huge"), "out of stock"},
		{"", with(returnW2, `"small"`, `"small", "small"`), "too few"},
		{"", with(returnW2, "gift_card_1", "paypal_1"), "did not pay"},
		{"", `calculate {"expression": "1 + size([]) + 1"}`, "only numbers"},
		{"", `calculate {"expression": "1 / 0"}`, "zero"},
		{"", `get_order_details [1]`, "JSON object"},
	} {
		s := newShop(t)
		if c.first != "" {
			if code, reply := s.post(c.first, ""); code != http.StatusOK {
				t.Fatalf("%s: %s", c.first, reply)
			}
		}
		before := s.state()
		if code, reply := s.post(c.call, ""); code/100 != 4 || !strings.Contains(reply, c.want) {
			t.Errorf("%s: got %d %s, want a refusal with %q", c.call, code, reply, c.want)
		}
		if s.state() != before {
			t.Errorf("%s changed the database", c.call)
		}
	}
}

func TestAKeyMakesOneEffect(t *testing.T) {
	s := newShop(t)
	_, first := s.post(swapW1, "key-1")
	if code, again := s.post(swapW1, "key-1"); code != http.StatusOK || again != first {
		t.Errorf("the second attempt got %d %s", code, again)
	}
	if state := s.state(); !strings.Contains(state, `"balance":0.8}`) {
		t.Errorf("the gift card should have paid 6.20 of its 7.00: %s", state)
	}
}

func TestCancellingRefundsTheMethodThatLastPaid(t *testing.T) {
	s := newShop(t)
	s.post(payW1, "")
	_, reply := s.post(cancelW1, "")
	if strings.Count(reply, `"refund"`) != 2 || !strings.Contains(reply, `{"transaction_type":"refund","amount":20.2,"payment_method_id":"paypal_1"}]`) {
		t.Errorf("the order is %s", reply)
	}
}
