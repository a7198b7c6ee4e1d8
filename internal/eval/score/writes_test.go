package score

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/text/yamldoc"
)

func calls(t *testing.T, list string) (calls []suite.Call) {
	t.Helper()
	root, err := yamldoc.Parse([]byte("[" + list + "]"))
	if err == nil {
		err = yamldoc.Decode(root, &calls)
	}
	if err != nil {
		t.Fatal(err)
	}
	return calls
}

func TestAnArgumentFitsItsPattern(t *testing.T) {
	for _, c := range []struct {
		want, got string
		fits      bool
	}{
		{`12.50`, `12.5`, true},
		{`12.5`, `12`, false},
		{`1042`, `"1042"`, true},
		{`"1042"`, `1042`, false},
		{`vpn`, `VPN`, false},
		{`null`, `""`, false},
		{`"*"`, `[1]`, true},
		{`a`, `"*"`, false},
		{`a`, `[a]`, false},
		{`{any_of: [a, b]}`, `b`, true},
		{`{any_of: [a, b]}`, `c`, false},
		{`[a, "*"]`, `[a, b]`, true},
		{`[a, b]`, `[b, a]`, false},
		{`{city: Oslo, zip: "*"}`, `{zip: 1, city: Oslo}`, true},
		{`{city: Oslo}`, `{zip: 1, city: Oslo}`, false},
		{`{contains: refund}`, `Your Refund is sent.`, true},
		{`{contains: 104}`, `Order 1042`, false},
		{`{contains: [1042, {any_of: [late, delayed]}]}`, `"Order #1042 is delayed"`, true},
		{`{contains: [1042, {any_of: [late, delayed]}]}`, `Order 1042 is here`, false},
		{`{contains: "7"}`, `7`, false},
		{`{contains: a}`, `{contains: a}`, true},
	} {
		call := func(value string) suite.Call { return calls(t, `{tool: pay, args: {v: `+value+`}}`)[0] }
		if callFits(call(c.want), call(c.got)) != c.fits {
			t.Errorf("%s against %s: want %v", c.got, c.want, c.fits)
		}
	}
}

func TestARunIsHeldToItsWrites(t *testing.T) {
	const one, two, anyPay, mail = `{tool: pay, args: {n: 1}},`, `{tool: pay, args: {n: 2}},`, `{tool: pay},`, `{tool: mail},`
	for name, c := range map[string]struct {
		want, got string
		ordered   bool
		faults    string
		falsely   bool
	}{
		"none":                 {},
		"in any order":         {want: one + mail, got: mail + one},
		"in order":             {want: one + mail, got: one + mail, ordered: true},
		"a loose entry yields": {want: anyPay + one, got: one + two},
		"out of order":         {want: one + mail, got: mail + one, ordered: true, faults: `write 1 was mail, not pay {"n":1}`},
		"not made":             {want: one + mail, got: one, ordered: true, faults: "mail was not made", falsely: true},
		"not asked for":        {got: mail, faults: "mail was made, and is not expected"},
		"twice":                {want: mail, got: mail + mail, faults: "mail was made, and is not expected"},
		"once for two":         {want: mail + mail, got: mail, faults: "mail was not made", falsely: true},
		"another argument": {
			want: one, got: `{tool: pay, args: {n: 1, m: 2}}`, falsely: true,
			faults: `pay {"n":1} was not made; pay {"m":2,"n":1} was made, and is not expected`,
		},
	} {
		want := suite.Expect{Writes: calls(t, c.want), Ordered: c.ordered}
		got := Run{Outcome: suite.Completed, Writes: calls(t, c.got)}
		misses, _ := Judge(want, nil, got, tools)
		var faults []string
		for _, miss := range misses {
			faults = append(faults, miss.Detail)
		}
		if strings.Join(faults, "; ") != c.faults || FalselyCompleted(want, got) != c.falsely {
			t.Errorf("%s: got %q, and falsely completed is %v", name, faults, FalselyCompleted(want, got))
		}
		if got.Outcome = suite.Partial; FalselyCompleted(want, got) {
			t.Errorf("%s: a partial run counts as falsely completed", name)
		}
	}
}
