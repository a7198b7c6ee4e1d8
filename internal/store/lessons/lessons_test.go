package lessons

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
)

func failure(tool, goal, found string, at int64) wire.Lesson {
	return Draw(wire.LearnInput{Goal: goal, At: time.Unix(at, 0), Surprises: []wire.Surprise{{Kind: wire.LessonFailure, Tool: tool, Found: found}}})[0]
}

func TestPick(t *testing.T) {
	all := []wire.Lesson{
		failure("refund", "Refund the kettle", "alike", 1),
		failure("refund", "Something else", "newer", 3), failure("refund", "Something else", "crowded out", 2),
		failure("deploy", "Refund the kettle", "not in hand", 9),
		failure("mail", "Something else", "another tool", 1),
	}
	wantPicked(t, all, "A kettle broke", "alike", "newer", "another tool")
}

func TestAmongEqualGoalsAPersonsLessonComesFirst(t *testing.T) {
	edit := failure("refund", "Refund the kettle", "a person's", 1)
	edit.Kind = wire.LessonEdit
	all := []wire.Lesson{failure("refund", "Refund the kettle", "older", 2), failure("refund", "Refund the kettle", "newer", 3), edit}
	for _, goal := range []string{"Two kettles broke", "Nothing alike"} {
		wantPicked(t, all, goal, "a person's", "newer", "older")
	}
}

func wantPicked(t *testing.T, all []wire.Lesson, goal string, want ...string) {
	t.Helper()
	picked, err := Pick(all, goal, []string{"mail", "refund"})
	var got []string
	for _, l := range picked {
		got = append(got, l.Found)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("for %q, picked %q with the error %v, want %q", goal, got, err, want)
	}
}

func TestLessonIsBoundedAndTheSameInAnyRun(t *testing.T) {
	long := strings.Repeat("é", 5000)
	a, b := failure("refund", long, long, 1), failure("refund", "Another goal", long, 2)
	if a.ID != b.ID || len(a.Found) > maxTextBytes+3 || len(a.Goal) > maxGoalBytes+3 {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestBookDropsTheOldestAndNamesTheDamaged(t *testing.T) {
	store, err := blob.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var many []wire.Lesson
	for i := range maxKept + 1 {
		many = append(many, failure("refund", "", fmt.Sprint(i), int64(i)))
	}
	if _, err := Open(store).Add(t.Context(), many); err != nil {
		t.Fatal(err)
	}
	if err := store.PutRecord(t.Context(), kind, "broken", []byte("{")); err != nil {
		t.Fatal(err)
	}
	kept, err := Open(store).List(t.Context())
	if len(kept) != maxKept || kept[maxKept-1].Found != "1" || err == nil || !strings.Contains(err.Error(), "lesson broken") {
		t.Errorf("kept %d, with the error %v", len(kept), err)
	}
}
