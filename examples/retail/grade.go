package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// applyGold makes a task's gold writes. One that the shop refuses has no effect, as in a run.
func applyGold(db *database, t task) error {
	for _, gold := range t.Criteria.Gold {
		write := writes[gold.Name]
		if write == nil {
			// The benchmark has look-ups that this shop lacks. Any other tool might have changed the database.
			if verb, _, _ := strings.Cut(gold.Name, "_"); reads[gold.Name] == nil && verb != "get" && verb != "list" {
				return fmt.Errorf("task %s needs the tool %q, which this shop lacks: leave it out with --task", t.ID, gold.Name)
			}
			continue
		}
		var a args
		data, _ := json.Marshal(gold.Arguments) // They were read from JSON.
		if err := json.Unmarshal(data, &a); err != nil {
			return fmt.Errorf("task %s, %s: %w", t.ID, gold.Name, err)
		}
		_, _ = write(db, a)
	}
	return nil
}

// differences returns a line for each value of got that is not as in want. It
// first sorts, in both, the lists whose order says nothing.
func differences(got, want *database) []string {
	got.sortItems()
	want.sortItems()
	return slices.Concat(changed("products", got.Products, want.Products), changed("users", got.Users, want.Users), changed("orders", got.Orders, want.Orders))
}

func changed[T any](table string, got, want map[string]*T) (lines []string) {
	for _, id := range keysOf(got, want) {
		if !reflect.DeepEqual(got[id], want[id]) {
			lines = append(lines, compare(table+"."+id, asJSON(got[id]), asJSON(want[id]))...)
		}
	}
	return lines
}

// compare follows objects, and lists of equal length, down to the values that differ.
func compare(path string, got, want any) (lines []string) {
	gotFields, _ := got.(map[string]any)
	wantFields, _ := want.(map[string]any)
	gotList, _ := got.([]any)
	wantList, _ := want.([]any)
	switch {
	case reflect.DeepEqual(got, want):
	case gotFields != nil && wantFields != nil:
		for _, key := range keysOf(gotFields, wantFields) {
			lines = append(lines, compare(path+"."+key, gotFields[key], wantFields[key])...)
		}
	case len(gotList) > 0 && len(gotList) == len(wantList):
		for i := range gotList {
			lines = append(lines, compare(fmt.Sprintf("%s[%d]", path, i), gotList[i], wantList[i])...)
		}
	default:
		lines = []string{fmt.Sprintf("%s is %s, and should be %s", path, show(got), show(want))}
	}
	return lines
}

func keysOf[T any](a, b map[string]T) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func asJSON(record any) (value any) {
	data, _ := json.Marshal(record) // A record always encodes.
	_ = json.Unmarshal(data, &value)
	return value
}

func show(value any) string {
	if value == nil {
		return "absent"
	}
	data, _ := json.Marshal(value)
	return string(data)
}

// sortItems makes the order in which a call listed its items count for nothing.
func (db *database) sortItems() {
	for _, o := range db.Orders {
		slices.SortStableFunc(o.Items, func(a, b item) int { return cmp.Or(cmp.Compare(a.Product, b.Product), cmp.Compare(a.ID, b.ID)) })
		if o.Return != nil {
			slices.Sort(o.Return.Items)
		}
		if o.Exchange != nil {
			// A new item is a variant of the item that it replaces, so nothing is lost with the pairing.
			slices.Sort(o.Exchange.Items)
			slices.Sort(o.Exchange.NewItems)
		}
	}
}
