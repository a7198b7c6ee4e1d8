package examples

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A record is a JSON object. The books use no type of the shop's, so a field
// that the shop loses or invents shows as a difference.
type record map[string]any

func (r record) at(key string) record {
	object, _ := r[key].(map[string]any)
	return object
}

func (r record) text(key string) string {
	text, _ := r[key].(string)
	return text
}

func (r record) list(key string) (records []record) {
	for _, element := range r[key].([]any) {
		records = append(records, element.(map[string]any))
	}
	return records
}

func same(a, b record) bool { return reflect.DeepEqual(a, b) }

func round(dollars float64) float64 { return math.Round(dollars*100) / 100 }

// books are the database as the policy says that it should be. They share no
// code with the shop.
type books struct {
	t      *testing.T
	db     record
	writes []string
}

func newBooks(t *testing.T, initial string) *books {
	return &books{t: t, db: decode[record](t, initial)}
}

// enter applies a write that must succeed.
func (b *books) enter(a action) {
	b.writes = append(b.writes, a.Name)
	args := decode[record](b.t, string(a.Arguments))
	order, method := b.db.at("orders").at(args.text("order_id")), args.text("payment_method_id")
	delete(args, "order_id")
	switch a.Name {
	case "transfer_to_human_agents":
	case "modify_user_address":
		user := b.db.at("users").at(args.text("user_id"))
		delete(args, "user_id")
		user["address"] = map[string]any(args)
	case "modify_pending_order_address":
		order["address"] = map[string]any(args)
	case "cancel_pending_order":
		paid := order.list("payment_history")[0]
		b.move(order, paid.text("payment_method_id"), -paid["amount"].(float64))
		order["status"], order["cancel_reason"] = "cancelled", args["reason"]
	case "modify_pending_order_payment":
		paid := order.list("payment_history")[0]
		b.move(order, paid.text("payment_method_id"), -paid["amount"].(float64))
		b.move(order, method, paid["amount"].(float64))
	case "modify_pending_order_items":
		b.move(order, method, b.due(order, args, true))
		order["status"] = "pending (items modified)"
	case "exchange_delivered_order_items":
		args["amount_due"] = b.due(order, args, false)
		order["status"], order["exchange"] = "exchange requested", map[string]any(args)
	case "return_delivered_order_items":
		args["amount_due"] = b.due(order, args, false)
		order["status"], order["return"] = "return requested", map[string]any(args)
	default:
		b.t.Fatalf("the books know no %s", a.Name)
	}
}

// due returns the price of the new items, if any, less that of the old.
func (b *books) due(order, args record, replace bool) (due float64) {
	items := order.list("items")
	for i, id := range args["item_ids"].([]any) {
		place := slices.IndexFunc(items, func(item record) bool { return item["item_id"] == id })
		item := items[place]
		items[place] = nil
		due -= item["price"].(float64)
		if news, ok := args["new_item_ids"].([]any); ok {
			variant := b.db.at("products").at(item.text("product_id")).at("variants").at(news[i].(string))
			due += variant["price"].(float64)
			if replace {
				maps.Copy(item, variant)
				delete(item, "available")
			}
		}
	}
	return round(due)
}

func (b *books) move(order record, method string, amount float64) {
	if amount == 0 {
		return
	}
	entry := map[string]any{"transaction_type": "payment", "amount": math.Abs(amount), "payment_method_id": method}
	if amount < 0 {
		entry["transaction_type"] = "refund"
	}
	order["payment_history"] = append(order["payment_history"].([]any), entry)
	if card := b.db.at("users").at(order.text("user_id")).at("payment_methods").at(method); card["source"] == "gift_card" {
		card["balance"] = round(card["balance"].(float64) - amount)
	}
}

// check compares the shop's whole database, and its list of effects, with the
// books. It also checks what must hold whatever the books say.
func (b *books) check(s shop) {
	b.t.Helper()
	if got := s.written(); !slices.Equal(got, b.writes) {
		b.t.Fatalf("the shop did %v, want %v", got, b.writes)
	}
	got := decode[record](b.t, s.get("/db"))
	if !same(got, b.db) {
		b.t.Fatalf("the database differs (-want +got):\n%s", cmp.Diff(b.db, got))
	}
	for id := range got.at("orders") {
		order, owed := got.at("orders").at(id), 0.0
		for _, item := range order.list("items") {
			if order["status"] != "cancelled" {
				owed += item["price"].(float64)
			}
		}
		for _, entry := range order.list("payment_history") {
			if entry["transaction_type"] == "refund" {
				owed += entry["amount"].(float64)
			} else {
				owed -= entry["amount"].(float64)
			}
		}
		if round(owed) != 0 {
			b.t.Errorf("the payments of order %s are off by %.2f", id, owed)
		}
	}
}
