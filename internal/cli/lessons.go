package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/lessons"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type lessonsOptions struct {
	tool, run string
	json      bool
}

func (a *app) lessonsCommand() *cobra.Command {
	listing := func(use string) *cobra.Command {
		var o lessonsOptions
		command := &cobra.Command{Use: use, Args: positional, RunE: func(c *cobra.Command, _ []string) error { return a.listLessons(c.Context(), o) }}
		command.Flags().StringVar(&o.tool, "tool", "", "only the lessons about the tool with this `name`")
		command.Flags().StringVar(&o.run, "used-by", "", "the lessons that the planner of this `run` was shown, from its history")
		command.Flags().BoolVar(&o.json, "json", false, "print a JSON list")
		return command
	}
	command, list := listing("lessons"), listing("list")
	command.Short = "List or delete what the planner has learned"
	command.Long = `List what plans assumed and what was true, newest first. Each failed check, failed
call, review that changed a plan, edit and piece of feedback leaves a lesson. With
lessons: true in the config, the planner is shown a few of them.`
	command.Example = a.examples("lessons", "lessons --used-by kettle", "lessons delete 3f2a9c41d07e")
	list.Short, list.Example = "List lessons", a.examples("lessons list --tool check_stock")

	var all bool
	remove := &cobra.Command{
		Use:     "delete [ID...]",
		Aliases: []string{"rm"},
		Short:   "Delete lessons, by their ids or the start of each",
		Example: a.examples("lessons delete 3f2a9c41d07e", "lessons delete --all"),
		RunE:    func(c *cobra.Command, ids []string) error { return a.deleteLessons(c.Context(), ids, all) },
	}
	remove.Flags().BoolVar(&all, "all", false, "delete every lesson")
	command.AddCommand(list, remove)
	return command
}

func (a *app) openLessons(ctx context.Context) (*lessons.Book, error) {
	// The config says where they are, so a broken one must not pass for an empty book.
	if _, err := config.Load(a.configFile); err != nil {
		return nil, err
	}
	store, err := a.openBlobs(ctx)
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = store.Close() })
	return lessons.Open(store), nil
}

func (a *app) listLessons(ctx context.Context, o lessonsOptions) error {
	found, unread := a.readLessons(ctx, o.run)
	if found == nil {
		return unread
	}
	if o.tool != "" {
		found = slices.DeleteFunc(found, func(l wire.Lesson) bool { return !slices.Contains(l.Tools, o.tool) })
	}
	var err error
	switch {
	case o.json:
		err = a.printJSON(found)
	case len(found) == 0 && unread != nil:
	case len(found) == 0 && o.tool != "":
		a.console.Note("No lessons about a tool named " + view.Quote(o.tool) + ".")
	case len(found) == 0 && o.run != "":
		a.console.Note("Its planner was shown no lessons. That takes lessons: true in the config, and a lesson about its tools.")
	case len(found) == 0:
		a.console.Note("No lessons.")
	default:
		err = a.console.Result(a.console.ResultStyle().Lessons(found))
	}
	if err != nil {
		return err
	}
	return unread
}

// readLessons may return an error beside the lessons that it could read.
func (a *app) readLessons(ctx context.Context, run string) ([]wire.Lesson, error) {
	if run == "" {
		book, err := a.openLessons(ctx)
		if err != nil {
			return nil, err
		}
		return book.List(ctx)
	}
	e, err := a.find(ctx, run)
	if err != nil {
		return nil, err
	}
	setup, err := a.runs.Setup(ctx, e)
	if err != nil {
		return nil, err
	}
	return append([]wire.Lesson{}, setup.Lessons...), nil
}

func (a *app) deleteLessons(ctx context.Context, ids []string, all bool) error {
	if all == (len(ids) > 0) {
		return usagef("give the ids of the lessons to delete, or else --all: see them with %s", a.command("lessons", nil))
	}
	book, err := a.openLessons(ctx)
	if err != nil {
		return err
	}
	known, err := book.IDs(ctx)
	if err != nil {
		return err
	}
	if all {
		ids = known
	}
	for i, start := range ids {
		meant := slices.DeleteFunc(slices.Clone(known), func(id string) bool { return start == "" || !strings.HasPrefix(id, start) })
		if len(meant) != 1 {
			return usagef("%s is the id of %s, so none was deleted: see them with %s", view.Quote(start), view.Count(len(meant), "lesson"), a.command("lessons", nil))
		}
		ids[i] = meant[0]
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		if err := book.Delete(ctx, id); err != nil {
			return err
		}
	}
	return a.console.Result("Deleted " + view.Count(len(ids), "lesson") + ".\n")
}
