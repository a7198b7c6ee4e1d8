package setup

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/lessons"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type lessonsOptions struct {
	*command.Deps
	tool, usedBy string
	json, all    bool
}

func NewLessons(d *command.Deps) *cobra.Command {
	o := &lessonsOptions{Deps: d}
	listing := func(use string) *cobra.Command {
		cmd := &cobra.Command{Use: use, RunE: func(c *cobra.Command, _ []string) error { return o.list(c.Context()) }}
		cmd.Flags().StringVar(&o.tool, "tool", "", "only the lessons about the tool with this `name`")
		cmd.Flags().StringVar(&o.usedBy, "used-by", "", "the lessons that the planner of this `run` was shown, from its history")
		cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON list")
		return cmd
	}
	cmd, list := listing("lessons"), listing("list")
	cmd.Short = "List or delete what the planner has learned"
	cmd.Long = `List what plans assumed and what was true, newest first. Each failed check, failed
call, review that changed a plan, edit and piece of feedback leaves a lesson. With
lessons: true in the config, the planner is shown a few of them.`
	cmd.Example = d.Hints.Examples("lessons", "lessons --used-by kettle", "lessons delete 3f2a9c41d07e")
	list.Short, list.Example = "List lessons", d.Hints.Examples("lessons list --tool check_stock")

	remove := &cobra.Command{
		Use:     "delete [ID...]",
		Aliases: []string{"rm"},
		Short:   "Delete lessons, by their ids or the start of each",
		Example: d.Hints.Examples("lessons delete 3f2a9c41d07e", "lessons delete --all"),
		Args:    cobra.ArbitraryArgs,
		RunE:    func(c *cobra.Command, ids []string) error { return o.delete(c.Context(), ids) },
	}
	remove.Flags().BoolVar(&o.all, "all", false, "delete every lesson")
	cmd.AddCommand(list, remove)
	return cmd
}

func (o *lessonsOptions) open(ctx context.Context) (*lessons.Book, error) {
	// The config says where they are, so a broken one must not pass for an empty book.
	if _, err := o.Project.Config(); err != nil {
		return nil, err
	}
	store, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return nil, err
	}
	o.Cleanup.Add(func() { _ = store.Close() })
	return lessons.Open(store), nil
}

func (o *lessonsOptions) list(ctx context.Context) error {
	found, unread := o.read(ctx)
	if found == nil {
		return unread
	}
	if o.tool != "" {
		found = slices.DeleteFunc(found, func(l wire.Lesson) bool { return !slices.Contains(l.Tools, o.tool) })
	}
	var err error
	switch {
	case o.json:
		err = o.Console.JSON(found)
	case len(found) == 0 && unread != nil:
	case len(found) == 0 && o.tool != "":
		o.Console.Note("No lessons about a tool named " + view.Quote(o.tool) + ".")
	case len(found) == 0 && o.usedBy != "":
		o.Console.Note("Its planner was shown no lessons. Lessons are shown only if the config has lessons: true and there is a lesson about the run's tools.")
	case len(found) == 0:
		o.Console.Note("No lessons.")
	default:
		err = o.Console.Result(o.Console.ResultStyle().Lessons(found))
	}
	return cmp.Or(err, unread)
}

// read may return an error beside the lessons that it could read.
func (o *lessonsOptions) read(ctx context.Context) ([]wire.Lesson, error) {
	if o.usedBy == "" {
		book, err := o.open(ctx)
		if err != nil {
			return nil, err
		}
		return book.List(ctx)
	}
	e, err := o.Conn.Find(ctx, o.usedBy)
	if err != nil {
		return nil, err
	}
	setup, err := o.Conn.Runs.Setup(ctx, e)
	if err != nil {
		return nil, err
	}
	return append([]wire.Lesson{}, setup.Lessons...), nil
}

func (o *lessonsOptions) delete(ctx context.Context, ids []string) error {
	if o.all == (len(ids) > 0) {
		return exit.Usagef("give the ids of the lessons to delete, or else --all: see them with %s", o.Hints.Command("lessons", nil))
	}
	book, err := o.open(ctx)
	if err != nil {
		return err
	}
	known, err := book.IDs(ctx)
	if err != nil {
		return err
	}
	if o.all {
		ids = known
	}
	for i, start := range ids {
		meant := slices.DeleteFunc(slices.Clone(known), func(id string) bool { return start == "" || !strings.HasPrefix(id, start) })
		if len(meant) != 1 {
			return exit.Usagef("%s is the id of %s, so none was deleted: see them with %s", view.Quote(start), view.Count(len(meant), "lesson"), o.Hints.Command("lessons", nil))
		}
		ids[i] = meant[0]
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	for _, id := range ids {
		if err := book.Delete(ctx, id); err != nil {
			return err
		}
	}
	return o.Console.Result("Deleted " + view.Count(len(ids), "lesson") + ".\n")
}
