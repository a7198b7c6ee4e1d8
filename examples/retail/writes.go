package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Each write makes all its checks before it changes anything, so a refusal has no effect.
var writes = map[string]tool{
	"cancel_pending_order":           onOrder("pending", cancel),
	"modify_pending_order_address":   onOrder("pending", redirect),
	"modify_pending_order_payment":   onOrder("pending", changePayment),
	"modify_pending_order_items":     onOrder("pending", changeItems),
	"return_delivered_order_items":   onOrder("delivered", requestReturn),
	"exchange_delivered_order_items": onOrder("delivered", requestExchange),
	"modify_user_address":            moveUser,
	"transfer_to_human_agents": func(*database, args) (any, error) {
		return map[string]bool{"transferred": true}, nil
	},
}

// onOrder makes a tool that changes an order with this status, and returns the order.
func onOrder(status string, change func(*database, *order, args) error) tool {
	return func(db *database, a args) (any, error) {
		o, err := find(db.Orders, "order", a.Order)
		if err != nil {
			return nil, err
		}
		if o.Status != status {
			return nil, fmt.Errorf("order %s is %s, and this needs one that is %s", o.ID, o.Status, status)
		}
		return o, change(db, o, a)
	}
}

func moveUser(db *database, a args) (any, error) {
	u, err := find(db.Users, "user", a.User)
	if err == nil {
		u.Address = a.address
	}
	return u, err
}

func redirect(_ *database, o *order, a args) error {
	o.Address = a.address
	return nil
}

func cancel(db *database, o *order, a args) error {
	db.refundAll(o)
	o.Status, o.CancelReason = "cancelled", a.Reason
	return nil
}

func changePayment(db *database, o *order, a args) error {
	if o.paid()[a.Method] > 0 {
		return fmt.Errorf("order %s is already paid with %s", o.ID, a.Method)
	}
	total := price(o.Items)
	if err := db.canPay(o, a.Method, total); err != nil {
		return err
	}
	db.refundAll(o)
	db.charge(o, a.Method, total)
	return nil
}

func changeItems(db *database, o *order, a args) error {
	items, due, err := db.swap(o, a)
	if err != nil {
		return err
	}
	db.charge(o, a.Method, due)
	o.Items, o.Status = items, "pending (items modified)"
	return nil
}

func requestExchange(db *database, o *order, a args) error {
	_, due, err := db.swap(o, a)
	if err != nil {
		return err
	}
	o.Status, o.Exchange = "exchange requested", &request{a.Items, a.NewItems, a.Method, due}
	return nil
}

func requestReturn(db *database, o *order, a args) error {
	places, err := o.locate(a.Items)
	if err != nil {
		return err
	}
	m, err := db.method(o, a.Method)
	if err != nil {
		return err
	}
	if m.Balance == nil && o.paid()[a.Method] <= 0 {
		return fmt.Errorf("%s did not pay for order %s: choose the method that did, or a gift card", a.Method, o.ID)
	}
	o.Status, o.Return = "return requested", &request{Items: a.Items, Method: a.Method}
	for _, place := range places {
		o.Return.Due -= o.Items[place].Price
	}
	return nil
}

// swap returns the order's items as they would be with the new variants, and
// what more they cost, if the customer can pay that.
func (db *database) swap(o *order, a args) ([]item, cents, error) {
	places, err := o.locate(a.Items)
	if err != nil {
		return nil, 0, err
	}
	if len(a.NewItems) != len(places) {
		return nil, 0, errors.New("item_ids and new_item_ids differ in length")
	}
	items := slices.Clone(o.Items)
	for i, place := range places {
		it := &items[place]
		p, err := find(db.Products, "product", it.Product)
		if err != nil {
			return nil, 0, err
		}
		v, ok := p.Variants[a.NewItems[i]]
		if !ok {
			return nil, 0, fmt.Errorf("item %q is not a variant of %s", a.NewItems[i], p.Name)
		}
		if !v.Available {
			return nil, 0, fmt.Errorf("item %s is out of stock", v.ID)
		}
		it.ID, it.Price, it.Options = v.ID, v.Price, v.Options
	}
	due := price(items) - price(o.Items)
	return items, due, db.canPay(o, a.Method, due)
}

// locate returns where these items are in the order. An id that is listed twice
// must have been bought twice.
func (o *order) locate(ids []string) ([]int, error) {
	if len(ids) == 0 {
		return nil, errors.New("item_ids is empty")
	}
	left := slices.Clone(o.Items)
	var places []int
	for _, id := range ids {
		place := slices.IndexFunc(left, func(it item) bool { return it.ID == id && id != "" })
		if place < 0 {
			return nil, fmt.Errorf("order %s has too few of item %q", o.ID, id)
		}
		left[place].ID, places = "", append(places, place)
	}
	return places, nil
}

func price(items []item) (total cents) {
	for _, it := range items {
		total += it.Price
	}
	return total
}

// paid returns what each method has paid for the order, less its refunds.
func (o *order) paid() map[string]cents {
	paid := map[string]cents{}
	for _, t := range o.Payments {
		if t.Type == "refund" {
			t.Amount = -t.Amount
		}
		paid[t.Method] += t.Amount
	}
	return paid
}

func (db *database) method(o *order, id string) (*method, error) {
	return find(db.Users[o.User].Methods, "payment method of this customer called", id)
}

func (db *database) canPay(o *order, id string, amount cents) error {
	m, err := db.method(o, id)
	if err == nil && m.Balance != nil && *m.Balance < amount {
		return fmt.Errorf("%s holds %s, and %s is due", id, m.Balance, amount)
	}
	return err
}

// charge records a payment, or a refund if the amount is below zero. A gift card's
// balance moves at once.
func (db *database) charge(o *order, id string, amount cents) {
	if amount > 0 {
		o.Payments = append(o.Payments, transaction{"payment", amount, id})
	} else if amount < 0 {
		o.Payments = append(o.Payments, transaction{"refund", -amount, id})
	}
	if m := db.Users[o.User].Methods[id]; m != nil && m.Balance != nil {
		*m.Balance -= amount
	}
}

func (db *database) refundAll(o *order) {
	paid := o.paid()
	for _, id := range slices.Sorted(maps.Keys(paid)) {
		db.charge(o, id, -paid[id])
	}
}
