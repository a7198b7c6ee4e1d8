package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/planward/planward/plan"
)

// Prices are those of a config's models, with the lists of the catalogue.
type Prices struct {
	Lists  []PriceList `json:"catalogue"`
	Models []PriceRow  `json:"models"`
}

type PriceList struct {
	Source string `json:"source"`
	Date   string `json:"date"`
	Models int    `json:"models"`
}

// A PriceRow is the price of one model, which is nil if it is unknown.
type PriceRow struct {
	Model string      `json:"model"`
	Name  string      `json:"name"`
	Price *plan.Price `json:"price"`
	// Source is "config", or the list of the catalogue, which has a Date.
	Source string `json:"source,omitempty"`
	Date   string `json:"date,omitempty"`
}

func (s Style) Prices(prices Prices) string {
	p := s.page()
	rates := func(input, output, read, write float64) (cells []string) {
		for _, rate := range []float64{input, output, cmp.Or(read, input), cmp.Or(write, input)} {
			cells = append(cells, strconv.FormatFloat(rate, 'g', 6, 64))
		}
		return cells
	}
	rows := [][]string{{"MODEL", "NAME", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "FROM"}}
	for _, m := range prices.Models {
		row, price := []string{Text(m.Model), Text(m.Name)}, m.Price
		if price == nil {
			rows = append(rows, append(row, "", "", "", "", "no known price"))
			continue
		}
		row = append(row, rates(price.Input, price.Output, price.CacheRead, price.CacheWrite)...)
		rows = append(rows, append(row, strings.TrimSpace(m.Source+" "+m.Date)))
		if l := price.Long; l.Above > 0 {
			row = append([]string{"", "over " + Number(l.Above) + " in"}, rates(l.Input, l.Output, l.CacheRead, l.CacheWrite)...)
			rows = append(rows, append(row, ""))
		}
	}
	if len(prices.Models) > 0 {
		p.hang("", bold, "US dollars for a million tokens")
		p.table("  ", rows)
		p.line("")
	}
	p.hang("", bold, "Catalogue")
	for _, list := range prices.Lists {
		p.hang("  ", plain, fmt.Sprintf("%s of %s, with %s", list.Source, list.Date, Count(list.Models, "model")))
	}
	return p.String()
}
