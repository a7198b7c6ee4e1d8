package audit_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
)

// A world is the systems that the recorded runs read and write. An argument
// "fault" lists how the attempts at a write end, such as "busy,dropped".
type world struct {
	mu       sync.Mutex
	attempts map[string]int
	// effects counts the writes that took effect, by key.
	effects map[string]int
	paid    map[string]bool
	// hanging hears of each write that will never answer.
	hanging chan struct{}
}

type args struct {
	ID      string `json:"id,omitempty"`
	Text    string `json:"text,omitempty"`
	Amount  int    `json:"amount,omitempty"`
	Fault   string `json:"fault,omitempty"`
	URL     string `json:"url,omitempty"`
	Details any    `json:"details,omitempty"`
}

type result = map[string]any

func (w *world) tools() []activities.Tool {
	read := func(name string, fn func(args) result) activities.Tool {
		return activities.Func(plan.Tool{Name: name, Effect: plan.Read}, func(_ context.Context, in args) (result, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			return fn(in), nil
		})
	}
	outbound := func(name string, found result) activities.Tool {
		return activities.Func(plan.Tool{Name: name, Effect: plan.Read, Outbound: true}, func(context.Context, args) (result, error) { return found, nil })
	}
	write := func(spec plan.Tool) activities.Tool {
		spec.Effect = plan.Write
		return activities.Func(spec, func(ctx context.Context, in args) (result, error) { return w.write(ctx, spec, in) })
	}
	return []activities.Tool{
		read("get_order", func(in args) result { return result{"id": in.ID, "item": "kettle", "total": 40, "paid": w.paid[in.ID]} }),
		read("check_stock", func(args) result { return result{"in_stock": 0} }),
		read("list_services", func(args) result { return result{"items": []string{"web", "api", "old"}} }),
		read("get_manual", func(args) result { return result{"title": "Kettle", "text": strings.Repeat("Boil. ", 5500)} }),
		read("get_health", func(in args) result {
			w.attempts["health "+in.ID]++
			return result{"healthy": w.attempts["health "+in.ID] > 1}
		}),
		// The first invoice grows with each read.
		read("list_invoices", func(in args) result {
			w.attempts["invoices "+in.ID]++
			return result{"items": []result{
				{"id": in.ID + "-1", "amount": 10 * w.attempts["invoices "+in.ID]}, {"id": in.ID + "-2", "amount": 25}, {"id": in.ID + "-3", "amount": 35},
			}}
		}),
		outbound(plan.ToolWebSearch, result{"results": []result{{"url": "https://example.com/kettle"}}}),
		outbound(plan.ToolWebGet, result{"text": "Boil."}),
		write(plan.Tool{Name: "open_ticket"}),
		write(plan.Tool{Name: "credit", Once: &plan.Once{Key: "args.id"}}),
		write(plan.Tool{Name: "ship"}),
		write(plan.Tool{Name: "pay_out"}),
		write(plan.Tool{Name: "deploy", Idempotent: true}),
		write(plan.Tool{Name: "email"}),
		write(plan.Tool{Name: "close_account", Confirm: true}),
		write(plan.Tool{Name: "cancel_refund"}),
		write(plan.Tool{
			Name: "refund",
			Reconcile: &plan.Reconcile{
				Tool: "get_order", Args: json.RawMessage(`{"id": "${args.id}"}`), DoneIf: "result.paid", SettlesWithin: plan.Duration(3 * time.Second),
			},
			Undo: &plan.Undo{Tool: "cancel_refund", Args: json.RawMessage(`{"id": "${result.receipt}"}`)},
		}),
	}
}

func (w *world) write(ctx context.Context, spec plan.Tool, in args) (result, error) {
	key := activities.IdempotencyKey(ctx)
	w.mu.Lock()
	fault := ""
	if faults := strings.Split(in.Fault, ","); w.attempts[key] < len(faults) {
		fault = faults[w.attempts[key]]
	}
	w.attempts[key]++
	if fault != "busy" && fault != "dropped" && fault != "hangs" && (!spec.Idempotent || w.effects[key] == 0) {
		w.effects[key]++
		w.paid[in.ID] = w.paid[in.ID] || spec.Name == "refund"
	}
	w.mu.Unlock()
	switch fault {
	case "busy":
		return nil, activities.Busy(errors.New("try later"), 0)
	case "hangs":
		w.hanging <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	case "dropped", "unanswered":
		return nil, errors.New("the connection was cut")
	}
	if spec.Name == "open_ticket" {
		return result{"id": "t-" + in.ID, "queue": "t-" + in.ID}, nil
	}
	return result{"receipt": fmt.Sprintf("%s-%s", spec.Name, in.ID)}, nil
}
