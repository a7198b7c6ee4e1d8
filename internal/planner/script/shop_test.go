package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
)

type orderLine struct {
	SKU string `json:"sku"`
	Qty int    `json:"qty"`
}

type order struct {
	ID    string      `json:"id"`
	Item  string      `json:"item"`
	Price float64     `json:"price"`
	Qty   int         `json:"qty"`
	Late  bool        `json:"late"`
	Note  *string     `json:"note"`
	Tags  []string    `json:"tags"`
	Lines []orderLine `json:"lines"`
}

// Every price is a multiple of a quarter, which binary and decimal arithmetic both hold exactly.
var (
	orders = []order{
		{"1042", "kettle", 34.5, 1, true, new(" it's ${broken} "), []string{"gift", "Rush order"}, []orderLine{{"k-1", 2}, {"lid", 1}}},
		{"1077", "Blender", 1250.25, 3, false, nil, []string{}, []orderLine{{"b-7", 0}}},
		{"1090", "toaster", 20, 0, true, new(""), []string{"gift"}, []orderLine{}},
		{"7", "crème brûlée set", 0.75, 3, false, new("a,b,,c"), []string{"é", "b", "a"}, []orderLine{{"c", 5}, {"k-1", 5}, {"d", -2}}},
	}
	stock = map[string]int{"kettle": 0, "Blender": 4, "toaster": 1}
)

type call struct {
	Tool string `json:"tool"`
	Args any    `json:"args"`
}

// A shop has the tools of testdata/reference.py, and keeps its writes in order.
type shop struct {
	mu     sync.Mutex
	stock  map[string]int
	writes []call
}

func (s *shop) reset() { s.stock, s.writes = maps.Clone(stock), []call{} }

type receipt struct {
	ID string `json:"id"`
	OK bool   `json:"ok"`
}

func writeTool[In any](s *shop, name string, effect func(In)) activities.Tool {
	return activities.Func(plan.Tool{Name: name}, func(_ context.Context, in In) (receipt, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var args any
		data, _ := json.Marshal(in)
		err := json.Unmarshal(data, &args)
		if s.writes = append(s.writes, call{name, args}); effect != nil {
			effect(in)
		}
		return receipt{fmt.Sprint("W", len(s.writes)), len(s.writes)%3 != 0}, err
	})
}

func (s *shop) tools() []activities.Tool {
	read := func(name string) plan.Tool { return plan.Tool{Name: name, Effect: plan.Read} }
	type byID struct {
		OrderID string `json:"order_id"`
	}
	type byItem struct {
		Item string `json:"item"`
	}
	type allOrders struct {
		Orders []order `json:"orders"`
	}
	type level struct {
		InStock  int  `json:"in_stock"`
		Recalled bool `json:"recalled"`
	}
	type restock struct {
		Site any    `json:"site"`
		Item string `json:"item"`
	}
	return []activities.Tool{
		activities.Func(read("get_order"), func(_ context.Context, in byID) (order, error) {
			if i := slices.IndexFunc(orders, func(o order) bool { return o.ID == in.OrderID }); i >= 0 {
				return orders[i], nil
			}
			return order{}, activities.Refused(errors.New("there is no such order"))
		}),
		activities.Func(read("list_orders"), func(context.Context, struct{}) (allOrders, error) { return allOrders{orders}, nil }),
		activities.Func(read("check_stock"), func(_ context.Context, in byItem) (level, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return level{s.stock[in.Item], len([]rune(in.Item)) == 7}, nil
		}),
		writeTool(s, "restock", func(in restock) { s.stock[in.Item] += 2 }),
		writeTool[struct {
			Site    any     `json:"site"`
			OrderID string  `json:"order_id"`
			Amount  float64 `json:"amount"`
		}](s, "refund", nil),
		writeTool[struct {
			Site any    `json:"site"`
			Text string `json:"text"`
		}](s, "send", nil),
		writeTool[struct {
			Site  any `json:"site"`
			Value any `json:"value"`
		}](s, "record", nil),
	}
}

// untyped is a tool that says nothing of its result, as many do.
type untyped struct{ activities.Tool }

func (t untyped) Spec() plan.Tool {
	spec := t.Tool.Spec()
	spec.Output = nil
	return spec
}

func catalog() plan.Catalog {
	tools := plan.Builtins(true)
	for _, t := range new(shop).tools() {
		tools[t.Spec().Name] = t.Spec()
	}
	return tools
}
