package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/planward/planward/bench/internal/work"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// settlesWithin is that of the tool's reconcile in planward's config.
const settlesWithin = 5 * time.Second

// A Caller calls the tools over connections that it keeps open.
type Caller struct {
	base   string
	client *http.Client
}

func newCaller(base string) *Caller {
	return &Caller{base, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
}

// Call is the one activity. Temporal retries it, so a write that takes no key is
// looked for before it is sent again.
func (c *Caller) Call(ctx context.Context, tool string, args work.Args) (work.Result, error) {
	if tool == work.Pay && activity.GetInfo(ctx).Attempt > 1 {
		for _, wait := range []time.Duration{0, settlesWithin} {
			time.Sleep(wait)
			if result, err := c.post(ctx, work.Paid, args); err != nil || result.Done {
				return result, err
			}
		}
	}
	return c.post(ctx, tool, args)
}

func (c *Caller) post(ctx context.Context, tool string, args work.Args) (result work.Result, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+"/"+tool, bytes.NewReader(work.JSON(args)))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	if tool == work.Put {
		info := activity.GetInfo(ctx)
		request.Header.Set("Idempotency-Key", info.WorkflowExecution.RunID+"-"+info.ActivityID)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return result, err
	}
	if response.StatusCode != http.StatusOK {
		return result, temporal.NewNonRetryableApplicationError(fmt.Sprintf("%s: %s", tool, body), "Refused", nil)
	}
	err = json.Unmarshal(body, &result)
	return result, err
}
