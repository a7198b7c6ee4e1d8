package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// after returns the test database once the calls are made. Order #W2 gets a second item, to have a list to reorder.
func after(t *testing.T, calls ...string) *database {
	t.Helper()
	db, err := load("testdata")
	must(t, err)
	db.Orders["#W2"].Items = append(db.Orders["#W2"].Items, item{Product: "mug", ID: "large", Price: 1630})
	for _, call := range calls {
		name, body, _ := strings.Cut(call, " ")
		var a args
		must(t, json.Unmarshal([]byte(body), &a))
		_, err := writes[name](db, a)
		must(t, err)
	}
	return db
}

func TestDifferences(t *testing.T) {
	const move = `modify_user_address {"user_id": "other", "zip": "00002"}`
	both := func(call, items, newItems string) string { return with(call, `"small"`, items, `"large"`, newItems) }
	const smallFirst, largeFirst = `"small", "large"`, `"large", "small"`
	for name, c := range map[string]struct {
		got, want []string
		says      string
	}{
		"writes in another order":     {[]string{cancelW1, returnW2}, []string{returnW2, cancelW1}, ""},
		"a return in another order":   {[]string{both(returnW2, smallFirst, "")}, []string{both(returnW2, largeFirst, "")}, ""},
		"a swap in another order":     {[]string{both(swapW2, smallFirst, largeFirst)}, []string{both(swapW2, largeFirst, smallFirst)}, ""},
		"a write that is taken back":  {[]string{move, with(move, "00002", "")}, nil, ""},
		"another payment method":      {[]string{returnW2}, []string{with(returnW2, "gift_card_1", "credit_card_1")}, `orders.#W2.return.payment_method_id is "gift_card_1", and should be "credit_card_1"`},
		"an item too few":             {[]string{returnW2}, []string{both(returnW2, smallFirst, "")}, `orders.#W2.return.item_ids is ["small"], and should be ["large","small"]`},
		"no write":                    {nil, []string{cancelW1}, `orders.#W1.cancel_reason is absent, and should be "no longer needed"`},
		"a write to another customer": {[]string{move}, nil, `users.other.address.zip is "00002", and should be ""`},
	} {
		lines := differences(after(t, c.got...), after(t, c.want...))
		if c.says == "" && len(lines) > 0 || c.says != "" && !slices.Contains(lines, c.says) {
			t.Errorf("%s: got %q, want %q", name, lines, c.says)
		}
	}
}

func TestBadInputIsRefusedBeforeAnyRun(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_BASE_URL", "PLANWARD_MODEL"} {
		t.Setenv(name, "")
	}
	db, err := os.ReadFile("testdata/db.json")
	must(t, err)
	const one = `{"id": "1", "user_scenario": {"instructions": {"reason_for_call": "Hello."}}}`
	list := func(pairs ...string) string { return "[" + with(one, pairs...) + "]" }
	for _, c := range []struct{ tasks, flags, want string }{
		{"", "", "has no tasks.json"},
		{"[]", "", "it has no tasks"},
		{"[{", "", "tasks.json: unexpected end"},
		{"[" + one + "," + one + "]", "", "used twice"},
		{list(`"1"`, `"../1"`), "", "letters, digits"},
		{list("Hello.", ""), "", "no reason_for_call"},
		{list(`"id"`, `"initial_state": {}, "id"`), "", "initial_state"},
		{list(`"id"`, `"evaluation_criteria": {"actions": [{"name": "delete_user"}]}, "id"`), "", `"delete_user", which this shop lacks`},
		{list(), "--task 1,7", `no task "7"`},
		{list(), "--task=", "--task is empty"},
		{list(), "--parallel 0", "at least 1"},
		{list(), "", "no model is configured"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "db.json"), db, 0o600))
		if c.tasks != "" {
			must(t, os.WriteFile(filepath.Join(dir, "tasks.json"), []byte(c.tasks), 0o600))
		}
		var out strings.Builder
		if code := evalCommand(t.Context(), append(strings.Fields(c.flags), dir), &out, &out); code != 2 || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s %s exits with %d, want 2 and %q:\n%s", c.tasks, c.flags, code, c.want, &out)
		}
	}
}

func TestOnlyTheUsersModelSettingsReachARun(t *testing.T) {
	merged, err := withUserKeys([]byte(`{models: {default: {name: m, api_key: "${KEY}"}}, instructions: private, tools: {private: {}}, notify: [{url: private}]}`))
	must(t, err)
	if text := string(merged); !strings.Contains(text, `"${KEY}"`) || !strings.Contains(text, "cancel_pending_order") || strings.Contains(text, "private") {
		t.Errorf("the config is %s", text)
	}
}

func TestReportSums(t *testing.T) {
	var out strings.Builder
	r := &report{out: &out, unpriced: []string{"local"}}
	run := status{Status: "completed", Usage: plan.Usage{ModelCalls: 2, Tokens: 100}}
	r.add(verdict{task: task{ID: "0", checked: true}, run: run, needsNoChange: true})
	r.add(verdict{task: task{ID: "1"}, run: run, differences: []string{"a\x1b[2Jb"}})
	r.end()
	for _, want := range []string{
		"Passed 1 of 2: 50% (95% interval 9% to 91%).", "Of the checked tasks, passed 1 of 1: 100% (95% interval 21% to 100%).",
		"Changing nothing would pass 1.", "Model calls: 4. Tokens: 200. Cost: unknown.", "No price is known for local",
	} {
		if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "\x1b") {
			t.Errorf("want %q, and no escape, in:\n%s", want, &out)
		}
	}
}

func dataSet(t *testing.T) (folder string, tasks []task) {
	folder = filepath.Join("..", "..", "..", "shared", "data", "tau2-retail")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("the data set is absent: %v", err)
	}
	tasks, err := loadTasks(folder)
	must(t, err)
	return folder, tasks
}

func TestAChangedTaskIsNotChecked(t *testing.T) {
	_, tasks := dataSet(t)
	tasks, err := choose(tasks, []string{"52"})
	must(t, err)
	goal, err := tasks[0].goal()
	if must(t, err); !strings.Contains(goal, "the zoom matters most") {
		t.Errorf("the goal lacks its note: %s", goal)
	}
	changed := []task{{ID: "52", Scenario: tasks[0].Scenario}}
	if must(t, markChecked(changed)); changed[0].checked || changed[0].note != "" {
		t.Errorf("with other gold actions it is %+v", changed[0])
	}
}

// This is the part of the check that code can make. Which item a brief means is a matter of reading it.
func TestGoldValuesCanBeReachedFromTheGoal(t *testing.T) {
	folder, tasks := dataSet(t)
	db, err := load(folder)
	must(t, err)
	for _, task := range tasks {
		goal, err := task.goal()
		must(t, err)
		_, brief, _ := strings.Cut(goal, "The brief:")
		says := func(words ...string) bool {
			return slices.ContainsFunc(words, func(word string) bool {
				return word != "" && strings.Contains(strings.ToLower(brief), strings.ToLower(word))
			})
		}
		var named []*user
		for _, u := range db.Users {
			if says(u.Email) || says(u.Name.First) && says(u.Name.Last) && says(u.Address.Zip) {
				named = append(named, u)
			}
		}
		if len(named) != 1 || !task.checked {
			t.Errorf("task %s names %d customers, and checked is %v", task.ID, len(named), task.checked)
			continue
		}
		for _, gold := range task.Criteria.Gold {
			var a args
			data, _ := json.Marshal(gold.Arguments)
			if must(t, json.Unmarshal(data, &a)); writes[gold.Name] != nil {
				if fault := unreachable(db, named[0], a, says); fault != "" {
					t.Errorf("task %s, %s: %s", task.ID, gold.Name, fault)
				}
			}
		}
	}
}

// unreachable names an argument that neither the brief, the goal's defaults nor the customer's records give.
func unreachable(db *database, u *user, a args, says func(...string) bool) string {
	onRecord := u.Address == a.address || slices.ContainsFunc(u.Orders, func(id string) bool { return db.Orders[id].Address == a.address })
	switch m := u.Methods[a.Method]; {
	case a.Order != "" && !slices.Contains(u.Orders, a.Order), a.User != "" && a.User != u.ID:
		return "it changes another customer's record"
	case a.address != address{} && !onRecord && (!says(a.Line1) || !says(a.City) || !says(a.Zip)):
		return fmt.Sprintf("nothing gives the address %v", a.address)
	case a.Reason != "" && a.Reason != "no longer needed" && !says("mistake"):
		return "nothing gives the reason " + a.Reason
	case a.Method != "" && db.Orders[a.Order].paid()[a.Method] <= 0 && (m == nil || !says(m.Brand, strings.ReplaceAll(m.Source, "_", " "), strings.ReplaceAll(m.Source, "_", ""))):
		return "nothing gives the payment method " + a.Method
	}
	return ""
}
