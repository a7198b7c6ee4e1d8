// Package shop is a small shop in memory, served as HTTP tools, with the config
// that describes them and scripted replies that plan its returns and refunds.
package shop

import (
	_ "embed"
	"fmt"
	"net/http"
	"strings"

	"github.com/planward/planward/internal/demo/playbook"
	"github.com/planward/planward/internal/demo/toolserver"
)

const returnDays = 30

//go:embed config.yaml
var config string

// Config returns a planward.yaml for a shop served at base. With
// scriptedModel, its model is Script, served under base too.
func Config(base string, scriptedModel bool) []byte {
	return playbook.Config(config, base, scriptedModel)
}

// A Shop is an http.Handler. Its Calls and Effects say what reached it.
type Shop struct {
	*toolserver.Server
	orders map[string]*order
	stock  map[string]*stock
	serial int
}

type order struct {
	OrderID           string  `json:"order_id"`
	Item              string  `json:"item"`
	Price             float64 `json:"price"`
	Customer          string  `json:"customer"`
	DaysSinceDelivery int     `json:"days_since_delivery"`
	Refunded          bool    `json:"refunded"`
	Replaced          bool    `json:"replaced"`
}

type stock struct {
	Item        string `json:"item"`
	InStock     int    `json:"in_stock"`
	RestockDays int    `json:"restock_days"`
	Recalled    bool   `json:"recalled"`
}

// New returns a shop with four orders: a kettle that is out of stock (1042), a
// toaster that is recalled (1090), a blender that can simply be replaced
// (1077) and a lamp that is past the returns period (1003). It also has an order for each of payments.
func New() *Shop {
	s := &Shop{Server: toolserver.New(), orders: map[string]*order{}, stock: map[string]*stock{}}
	for _, line := range []struct {
		id    string
		price float64
		days  int
		stock stock
	}{
		{"1042", 39.99, 12, stock{Item: "kettle", RestockDays: 21}},
		{"1090", 54.95, 5, stock{Item: "toaster", InStock: 6, Recalled: true}},
		{"1077", 89, 8, stock{Item: "blender", InStock: 14}},
		{"1003", 24.95, 45, stock{Item: "lamp", InStock: 9}},
	} {
		s.stock[line.stock.Item] = &line.stock
		s.orders[line.id] = &order{
			OrderID: line.id, Item: line.stock.Item, Price: line.price,
			Customer: "customer-" + line.id + "@example.com", DaysSinceDelivery: line.days,
		}
	}
	for _, p := range payments {
		s.orders[p.OrderID] = &order{OrderID: p.OrderID, Item: "tableware", Price: p.Amount, Customer: p.Customer, DaysSinceDelivery: 2}
	}
	s.stock["tableware"] = &stock{Item: "tableware", InStock: 40}
	toolserver.Read(s.Server, "get_order", s.getOrder)
	toolserver.Read(s.Server, "get_policy", getPolicy)
	toolserver.Read(s.Server, "check_stock", s.checkStock)
	toolserver.Read(s.Server, "list_payments", listPayments)
	toolserver.Write(s.Server, "send_replacement", s.sendReplacement)
	toolserver.Write(s.Server, "cancel_replacement", s.cancelReplacement)
	toolserver.Write(s.Server, "issue_refund", s.issueRefund)
	toolserver.IdempotentWrite(s.Server, "email_customer", s.emailCustomer)
	return s
}

type orderArgs struct {
	OrderID string `json:"order_id"`
}

func (s *Shop) find(id string) (*order, error) {
	if o, ok := s.orders[id]; ok {
		return o, nil
	}
	return nil, toolserver.Refuse(http.StatusNotFound, "there is no order %q", id)
}

func (s *Shop) returnable(id string) (*order, error) {
	o, err := s.find(id)
	if err == nil && o.DaysSinceDelivery > returnDays {
		err = toolserver.Refuse(http.StatusConflict, "order %s was delivered %d days ago, and returns are taken for %d", id, o.DaysSinceDelivery, returnDays)
	}
	return o, err
}

func (s *Shop) nextID(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s-%d", prefix, s.serial)
}

func (s *Shop) getOrder(args orderArgs) (order, error) {
	o, err := s.find(args.OrderID)
	if err != nil {
		return order{}, err
	}
	return *o, nil
}

type policy struct {
	ReturnDays int    `json:"return_days"`
	Text       string `json:"text"`
}

func getPolicy(struct{}) (policy, error) {
	return policy{returnDays, fmt.Sprintf("Returns are taken for %d days after delivery. A broken item is replaced, or refunded in full if it is out of stock or recalled.", returnDays)}, nil
}

type stockArgs struct {
	Item string `json:"item"`
}

func (s *Shop) checkStock(args stockArgs) (stock, error) {
	if line, ok := s.stock[strings.ToLower(args.Item)]; ok {
		return *line, nil
	}
	return stock{}, toolserver.Refuse(http.StatusNotFound, "the shop does not sell %q: use the item of an order", args.Item)
}

type shipment struct {
	Replaced   bool   `json:"replaced"`
	Status     string `json:"status"`
	ShipmentID string `json:"shipment_id"`
}

// sendReplacement ships a recalled item too. Catching that is the plan's job.
func (s *Shop) sendReplacement(args orderArgs) (shipment, string, error) {
	o, err := s.returnable(args.OrderID)
	if err != nil {
		return shipment{}, "", err
	}
	line := s.stock[o.Item]
	if line.InStock == 0 {
		return shipment{}, "", toolserver.Refuse(http.StatusConflict, "the %s is out of stock", o.Item)
	}
	line.InStock--
	o.Replaced = true
	return shipment{true, "shipped", s.nextID("shipment")}, fmt.Sprintf("Shipped a new %s for order %s.", o.Item, o.OrderID), nil
}

type cancellation struct {
	Replaced bool `json:"replaced"`
}

func (s *Shop) cancelReplacement(args orderArgs) (cancellation, string, error) {
	o, err := s.find(args.OrderID)
	if err != nil {
		return cancellation{}, "", err
	}
	if !o.Replaced {
		return cancellation{}, "", toolserver.Refuse(http.StatusConflict, "no replacement is on its way for order %s", o.OrderID)
	}
	s.stock[o.Item].InStock++
	o.Replaced = false
	return cancellation{}, fmt.Sprintf("Called back the new %s for order %s.", o.Item, o.OrderID), nil
}

type refundArgs struct {
	OrderID string  `json:"order_id"`
	Amount  float64 `json:"amount"`
}

type refund struct {
	Refunded bool    `json:"refunded"`
	Amount   float64 `json:"amount"`
	RefundID string  `json:"refund_id"`
}

// issueRefund pays again when asked again, as a careless payment service would.
func (s *Shop) issueRefund(args refundArgs) (refund, string, error) {
	o, err := s.returnable(args.OrderID)
	if err != nil {
		return refund{}, "", err
	}
	if args.Amount <= 0 || args.Amount > o.Price {
		return refund{}, "", toolserver.Refuse(http.StatusUnprocessableEntity, "the amount must be above 0 and at most the price, %.2f", o.Price)
	}
	o.Refunded = true
	return refund{true, args.Amount, s.nextID("refund")}, fmt.Sprintf("Refunded $%.2f for order %s.", args.Amount, o.OrderID), nil
}

type emailArgs struct {
	OrderID string `json:"order_id"`
	Message string `json:"message"`
}

type email struct {
	Sent bool   `json:"sent"`
	To   string `json:"to"`
}

func (s *Shop) emailCustomer(args emailArgs) (email, string, error) {
	o, err := s.find(args.OrderID)
	if err != nil {
		return email{}, "", err
	}
	if strings.TrimSpace(args.Message) == "" {
		return email{}, "", toolserver.Refuse(http.StatusUnprocessableEntity, "the message is empty")
	}
	return email{true, o.Customer}, fmt.Sprintf("Emailed %s: %q", o.Customer, args.Message), nil
}
