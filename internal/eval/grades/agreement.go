package grades

import "github.com/planward/planward/internal/eval/tally"

// An Agreement is how people graded the items of one kind, beside a model.
type Agreement struct {
	Kind string `json:"kind"`
	Rows int    `json:"rows"`
	// Graded counts the rows that a person graded, and Accepted those with the best grade.
	Graded   int `json:"graded"`
	Accepted int `json:"accepted"`
	// Compared counts the rows that a model graded too.
	Compared int `json:"compared"`
	Agreed   int `json:"agreed"`
	// Interval is the 95% Wilson interval of Agreed in Compared.
	Interval [2]float64 `json:"interval"`
	// Kappa is Cohen's. It is nil if chance alone would give full agreement.
	Kappa *float64 `json:"kappa"`
}

// Agree returns the agreement for each kind that has a person's grade.
func Agree(items []Item) []Agreement {
	var all []Agreement
	for _, kind := range []string{Report, Citation} {
		a := Agreement{Kind: kind}
		byModel, byPerson := map[string]int{}, map[string]int{}
		for _, item := range items {
			if item.Kind != kind {
				continue
			}
			if a.Rows++; item.Person == "" {
				continue
			}
			if a.Graded++; item.Person == scales[kind][0] {
				a.Accepted++
			}
			if item.Model == "" {
				continue
			}
			byModel[item.Model]++
			byPerson[item.Person]++
			if a.Compared++; item.Model == item.Person {
				a.Agreed++
			}
		}
		chance, pairs := 0, a.Compared*a.Compared
		for grade, n := range byModel {
			chance += n * byPerson[grade]
		}
		if a.Interval = tally.Wilson(a.Agreed, a.Compared); chance < pairs {
			a.Kappa = new(float64(a.Agreed*a.Compared-chance) / float64(pairs-chance))
		}
		if a.Graded > 0 {
			all = append(all, a)
		}
	}
	return all
}
