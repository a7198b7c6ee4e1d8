package wire

import "testing"

func TestWhoIsTheSamePerson(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"ann", "Ann", true},
		{"ann", "ANN@example.com", true},
		{"ann@example.com", "ann", true},
		{"ann@example.com", "ann@example.org", false},
		{"ann", "anne@example.com", false},
	} {
		if got := (Person{Name: c.a, Proven: true}).Is(Person{Name: c.b, Proven: true}); got != c.want {
			t.Errorf("%s is %s: %t", c.a, c.b, got)
		}
	}
}
