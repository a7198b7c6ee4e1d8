package throttle

import (
	"slices"
	"testing"
	"time"
)

func rate(t *testing.T, text string) (r Rate) {
	t.Helper()
	if err := r.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestRates(t *testing.T) {
	for text, gap := range map[string]time.Duration{
		"10/s": 100 * time.Millisecond, "60 / Min": time.Second, "6/h": 10 * time.Minute, "5/10s": 2 * time.Second,
	} {
		if got := rate(t, text).gap(); got != gap {
			t.Errorf("%s has a gap of %s, want %s", text, got, gap)
		}
	}
	for _, text := range []string{"", "10", "0/s", "-1/s", "1.5/s", "10/", "10/week", "1/-1s", "1/h", "99999999999/s"} {
		if err := new(Rate).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was taken as a rate", text)
		}
	}
}

// A crowd that comes at once is served at the rate, and each is turned away at most once.
func TestCrowdIsServedEvenly(t *testing.T) {
	for _, text := range []string{"100/s", "2/s", "20/m"} {
		l := New(rate(t, text))
		type caller struct {
			at    time.Time
			tries int
		}
		const crowd = 150
		began := time.Unix(1e9, 0)
		queue := slices.Repeat([]caller{{at: began}}, crowd)
		var sent []time.Time
		for len(queue) > 0 {
			c := queue[0]
			queue = queue[1:]
			wait, admitted := l.take(c.at, Call{Retry: c.tries > 0})
			if admitted {
				sent = append(sent, c.at.Add(wait))
				continue
			}
			if c.tries > 0 {
				t.Fatalf("%s: a caller was turned away from its promised turn", text)
			}
			queue = append(queue, caller{c.at.Add(wait), c.tries + 1})
		}
		for i := 1; i < crowd; i++ {
			if gap := sent[i].Sub(sent[i-1]); gap != l.gap {
				t.Fatalf("%s: calls %d and %d are %s apart", text, i, i+1, gap)
			}
		}
	}
}

func TestNewcomerDoesNotTakeAPromisedTurn(t *testing.T) {
	l, now := New(rate(t, "6/m")), time.Unix(1e9, 0)
	l.take(now, Call{})
	turn, _ := l.take(now, Call{})
	if _, admitted := l.take(now.Add(turn-time.Millisecond), Call{}); admitted {
		t.Error("the newcomer went first")
	}
	if _, admitted := l.take(now.Add(turn), Call{Retry: true}); !admitted {
		t.Error("the promised turn was lost")
	}
}

func TestAGroupSharesOneTurnAndPaysForAllItsCalls(t *testing.T) {
	l, now := New(rate(t, "6/m")), time.Unix(1e9, 0)
	for _, call := range []Call{{Group: "a"}, {Group: "a"}, {Group: "a", EndsGroup: true}} {
		if wait, admitted := l.take(now, call); !admitted || wait > maxHold {
			t.Fatalf("%+v waits %s, and is admitted: %v", call, wait, admitted)
		}
	}
	if wait, admitted := l.take(now, Call{Group: "a"}); admitted || wait != 3*l.gap {
		t.Errorf("after the group a call waits %s, and is admitted: %v", wait, admitted)
	}
}
