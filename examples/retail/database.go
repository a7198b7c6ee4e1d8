package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

type database struct {
	Products map[string]*product `json:"products"`
	Users    map[string]*user    `json:"users"`
	Orders   map[string]*order   `json:"orders"`
}

type product struct {
	Name     string             `json:"name"`
	ID       string             `json:"product_id"`
	Variants map[string]variant `json:"variants"`
}

type variant struct {
	ID        string            `json:"item_id"`
	Options   map[string]string `json:"options"`
	Available bool              `json:"available"`
	Price     cents             `json:"price"`
}

type user struct {
	ID      string             `json:"user_id"`
	Name    name               `json:"name"`
	Address address            `json:"address"`
	Email   string             `json:"email"`
	Methods map[string]*method `json:"payment_methods"`
	Orders  []string           `json:"orders"`
}

type name struct {
	First string `json:"first_name"`
	Last  string `json:"last_name"`
}

type address struct {
	Line1   string `json:"address1"`
	Line2   string `json:"address2"`
	City    string `json:"city"`
	Country string `json:"country"`
	State   string `json:"state"`
	Zip     string `json:"zip"`
}

type method struct {
	Source   string `json:"source"`
	ID       string `json:"id"`
	Brand    string `json:"brand,omitempty"`
	LastFour string `json:"last_four,omitempty"`
	// Balance is nil except on a gift card.
	Balance *cents `json:"balance,omitempty"`
}

type order struct {
	ID           string          `json:"order_id"`
	User         string          `json:"user_id"`
	Address      address         `json:"address"`
	Items        []item          `json:"items"`
	Status       string          `json:"status"`
	Fulfillments json.RawMessage `json:"fulfillments"`
	Payments     []transaction   `json:"payment_history"`
	CancelReason string          `json:"cancel_reason,omitempty"`
	Return       *request        `json:"return,omitempty"`
	Exchange     *request        `json:"exchange,omitempty"`
}

type item struct {
	Name    string            `json:"name"`
	Product string            `json:"product_id"`
	ID      string            `json:"item_id"`
	Price   cents             `json:"price"`
	Options map[string]string `json:"options"`
}

type transaction struct {
	Type   string `json:"transaction_type"`
	Amount cents  `json:"amount"`
	Method string `json:"payment_method_id"`
}

// A request is a return or an exchange. No money moves until the goods are back.
type request struct {
	Items    []string `json:"item_ids"`
	NewItems []string `json:"new_item_ids,omitempty"`
	Method   string   `json:"payment_method_id"`
	// Due is what the customer will pay. It is below zero for a refund.
	Due cents `json:"amount_due"`
}

// cents keeps sums exact. In JSON it is a number of dollars.
type cents int64

func (c cents) String() string { return fmt.Sprintf("%.2f", float64(c)/100) }

func (c cents) MarshalJSON() ([]byte, error) { return json.Marshal(float64(c) / 100) }

func (c *cents) UnmarshalJSON(data []byte) error {
	var dollars float64
	err := json.Unmarshal(data, &dollars)
	*c = cents(math.Round(dollars * 100))
	return err
}

func load(folder string) (*database, error) {
	file := filepath.Join(folder, "db.json")
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var db database
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &db); err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}
	if len(db.Products) == 0 || len(db.Users) == 0 || len(db.Orders) == 0 {
		return nil, fmt.Errorf("%s lacks products, users or orders", file)
	}
	for id, o := range db.Orders {
		if o == nil || db.Users[o.User] == nil || len(o.Payments) == 0 {
			return nil, fmt.Errorf("%s: order %s has no user or no payment", file, id)
		}
	}
	return &db, nil
}

// find looks a record up by its id. kind names it in the error.
func find[T any](records map[string]*T, kind, id string) (*T, error) {
	if record := records[id]; record != nil {
		return record, nil
	}
	return nil, fmt.Errorf("there is no %s %q", kind, id)
}
