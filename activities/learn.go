package activities

import (
	"context"
	"time"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/lessons"
	"github.com/planward/planward/plan"
	"go.uber.org/zap"
)

// lessonTimeout is how long a run waits for the store, which it can do without.
const lessonTimeout = 5 * time.Second

func (a *Activities) openLessons() {
	if s := a.standIn; s != nil {
		if s.Recall != nil {
			a.shownLessons = lessons.Open(s.Recall)
		}
		if s.Learn != nil {
			a.newLessons = lessons.Open(s.Learn)
		}
		return
	}
	switch book, wanted := lessons.Open(a.blobs), a.config.Lessons; {
	case wanted == nil:
		a.newLessons = book
	case *wanted:
		a.newLessons, a.shownLessons = book, book
	}
}

// learn records lessons, and returns the ids of those that it could store.
func (a *Activities) learn(ctx context.Context, in wire.LearnInput) ([]string, error) {
	if a.newLessons == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lessonTimeout)
	defer cancel()
	ids, err := a.newLessons.Add(ctx, lessons.Draw(in))
	if err != nil {
		a.log.Warn("a lesson was not recorded", zap.String("cause", a.redactor.Text(err.Error())))
	}
	return ids, nil
}

// recall returns the lessons for a run: those about the tools that its planner
// will see first, or that its saved plan calls.
func (a *Activities) recall(ctx context.Context, goal string, saved *plan.Plan, tools plan.Catalog) []wire.Lesson {
	ctx, cancel := context.WithTimeout(ctx, lessonTimeout)
	defer cancel()
	all, err := a.shownLessons.List(ctx)
	if err != nil {
		a.log.Warn("not all lessons could be read", zap.String("cause", a.redactor.Text(err.Error())))
	}
	var relevant []string
	if saved != nil {
		goal, relevant = saved.Goal, plan.ToolsOf(saved.Steps...)
	} else if relevant, err = planner.ShownTools(tools, goal); err != nil {
		a.log.Warn("the tools could not be searched for lessons", zap.Error(err))
	}
	picked, err := lessons.Pick(all, goal, relevant)
	if err != nil {
		a.log.Warn("no lessons could be picked", zap.String("cause", a.redactor.Text(err.Error())))
	}
	return picked
}
