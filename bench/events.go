package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/bench/internal/report"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
)

// events describes a run's history, over every continue-as-new.
type events struct {
	byType                map[string]int
	count, bytes, largest int
}

func (s *server) events(ctx context.Context, id string) (events, error) {
	all := events{byType: map[string]int{}}
	for runID := ""; ; {
		history := s.Temporal.GetWorkflowHistory(ctx, id, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for history.HasNext() {
			event, err := history.Next()
			if err != nil {
				return all, fmt.Errorf("read the history of %s: %w", id, err)
			}
			if started := event.GetWorkflowExecutionStartedEventAttributes(); started != nil {
				runID = started.GetContinuedExecutionRunId()
			}
			all.byType[eventType(event)]++
			all.count++
			all.bytes, all.largest = all.bytes+event.Size(), max(all.largest, event.Size())
		}
		if runID == "" {
			return all, nil
		}
	}
}

// eventType names a marker by its kind, and a local activity by its type too.
func eventType(event *historypb.HistoryEvent) string {
	marker := event.GetMarkerRecordedEventAttributes()
	if marker == nil {
		return event.GetEventType().String()
	}
	var local struct{ ActivityType string }
	if data := marker.GetDetails()["data"].GetPayloads(); len(data) > 0 {
		// Other markers hold other things, and go by their kind alone.
		_ = json.Unmarshal(data[0].GetData(), &local)
	}
	return "Marker " + marker.GetMarkerName() + " " + local.ActivityType
}

// eventTable adds the last history of each of the trials to the row, and returns them.
func (s *server) eventTable(ctx context.Context, row *report.Row, names []string, all ...*trials) ([]events, error) {
	histories, types := make([]events, len(all)), map[string]int{}
	for i, t := range all {
		var err error
		if histories[i], err = s.events(ctx, t.lastRun); err != nil {
			return nil, err
		}
		maps.Copy(types, histories[i].byType)
	}
	table := row.Table(append([]string{"History events"}, names...)...)
	line := func(name string, value func(events) int) {
		cells := []any{name}
		for _, h := range histories {
			cells = append(cells, value(h))
		}
		table.Add(cells...)
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		line(name, func(h events) int { return h.byType[name] })
	}
	line("All events", func(h events) int { return h.count })
	line("Bytes", func(h events) int { return h.bytes })
	return histories, nil
}
