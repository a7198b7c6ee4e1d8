package activities_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
)

type stockQuery struct {
	Item string `json:"item" jsonschema:"the item's name"`
}

type stockLevel struct {
	InStock int `json:"in_stock"`
}

func checkStock(_ context.Context, q stockQuery) (stockLevel, error) {
	if q.Item != "kettle" {
		return stockLevel{}, activities.Refused(errors.New("there is no such item"))
	}
	return stockLevel{InStock: 6}, nil
}

func ExampleFunc() {
	tool := activities.Func(plan.Tool{Name: "check_stock", Effect: plan.Read}, checkStock)
	fmt.Println(string(tool.Spec().Input))

	result, err := tool.Call(context.Background(), json.RawMessage(`{"item": "kettle"}`))
	fmt.Println(string(result), err)
	_, err = tool.Call(context.Background(), json.RawMessage(`{"item": "piano"}`))
	fmt.Println(err)
	// Output:
	// {"type":"object","properties":{"item":{"type":"string","description":"the item's name"}},"required":["item"],"additionalProperties":false}
	// {"in_stock":6} <nil>
	// there is no such item
}

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "planward-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	acts, err := activities.Open(context.Background(), activities.Options{
		ConfigText: []byte(`tools: {issue_refund: {http: {url: "https://shop.example.com/refunds"}}}`),
		DataDir:    dir,
		Tools:      []activities.Tool{activities.Func(plan.Tool{Name: "check_stock", Effect: plan.Read}, checkStock)},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer acts.Close()

	tools := acts.Catalog()
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		fmt.Println(name, "writes:", tools[name].Writes())
	}
	// Output:
	// check_stock writes: false
	// issue_refund writes: true
}
