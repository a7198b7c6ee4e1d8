package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/planward/planward/plan"
)

// args has the arguments of all the tools. planward.yaml says which each one takes.
type args struct {
	address
	name
	User       string   `json:"user_id"`
	Order      string   `json:"order_id"`
	Product    string   `json:"product_id"`
	Email      string   `json:"email"`
	Items      []string `json:"item_ids"`
	NewItems   []string `json:"new_item_ids"`
	Method     string   `json:"payment_method_id"`
	Reason     string   `json:"reason"`
	Summary    string   `json:"summary"`
	Expression string   `json:"expression"`
}

var reads = map[string]tool{
	"get_user_details":    func(db *database, a args) (any, error) { return find(db.Users, "user", a.User) },
	"get_order_details":   func(db *database, a args) (any, error) { return find(db.Orders, "order", a.Order) },
	"get_product_details": func(db *database, a args) (any, error) { return find(db.Products, "product", a.Product) },
	"find_user_id_by_email": func(db *database, a args) (any, error) {
		return db.findUser(func(u *user) bool { return strings.EqualFold(u.Email, a.Email) })
	},
	"find_user_id_by_name_zip": func(db *database, a args) (any, error) {
		return db.findUser(func(u *user) bool {
			return strings.EqualFold(u.Name.First, a.First) && strings.EqualFold(u.Name.Last, a.Last) && u.Address.Zip == a.Zip
		})
	},
	"list_products": listProducts,
	"calculate":     calculate,
}

func (db *database) findUser(matches func(*user) bool) (any, error) {
	var ids []string
	for id, u := range db.Users {
		if matches(u) {
			ids = append(ids, id)
		}
	}
	if len(ids) != 1 {
		return nil, fmt.Errorf("%d customers match: ask for other details", len(ids))
	}
	return map[string]string{"user_id": ids[0]}, nil
}

func listProducts(db *database, _ args) (any, error) {
	ids := map[string]string{}
	for id, p := range db.Products {
		ids[p.Name] = id
	}
	return ids, nil
}

// calculate borrows the expressions of plans, whose decimal arithmetic is exact.
func calculate(_ *database, a args) (any, error) {
	if strings.Trim(a.Expression, "0123456789.+-*/() ") != "" {
		return nil, errors.New("an expression holds only numbers, + - * / and parentheses")
	}
	return plan.Scope{}.Expand(json.RawMessage(`{"value": "${` + a.Expression + `}"}`))
}
