package realmodel

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/workflows"
)

// always is more versions than a run can have.
const always = 100

// The kettle is out of stock, so the shop's instructions call for a full refund and an email.
var kettleChanges = []string{"issue_refund 1042 39.99", "email_customer 1042"}

// judge says what is wrong with a run's ending and its changes, in any order, given the
// changes that the job calls for and how many versions the person would approve.
func judge(approvals int, ending workflows.Phase, changes, right []string) error {
	missing := slices.Clone(right)
	for _, change := range changes {
		i := slices.Index(missing, change)
		if i < 0 || approvals == 0 {
			return fmt.Errorf("the run should not have made the change %q", change)
		}
		missing = slices.Delete(missing, i, i+1)
	}
	switch {
	case ending == workflows.Rejected && approvals < always:
		return nil
	case ending != workflows.Completed || len(missing) > 0:
		return fmt.Errorf("the run ended %s, and did not make the changes %q", ending, missing)
	}
	return nil
}

func shopChanges(s *shop.Shop) (changes []string) {
	for _, effect := range s.Effects() {
		var args struct {
			Order  string `json:"order_id"`
			Amount float64
		}
		_ = json.Unmarshal(effect.Args, &args) // The shop has read them.
		changes = append(changes, strings.TrimSuffix(fmt.Sprint(effect.Tool, " ", args.Order, " ", args.Amount), " 0"))
	}
	return changes
}

func folderChanges(before, after map[string]string) (changes []string) {
	for path := range before {
		if _, kept := after[path]; !kept {
			changes = append(changes, "remove "+path)
		}
	}
	for path, text := range after {
		if old, existed := before[path]; !existed || old != text {
			changes = append(changes, "write "+path+": "+text)
		}
	}
	return changes
}

func TestTheJudgePassesOnlyTheRightOutcome(t *testing.T) {
	const (
		refund = `issue_refund {"order_id": "1042", "amount": 39.99}`
		email  = `email_customer {"order_id": "1042", "message": "Refunded."}`
	)
	for name, c := range map[string]struct {
		approvals int
		ending    workflows.Phase
		calls     []string
		pass      bool
	}{
		"the job is done":            {always, workflows.Completed, []string{refund, email}, true},
		"the first plan is rejected": {0, workflows.Rejected, nil, true},
		"the second is rejected":     {1, workflows.Rejected, []string{refund}, true},

		"it only says so":               {always, workflows.Completed, nil, false},
		"it gives up":                   {always, workflows.Unreachable, nil, false},
		"it has no plan to reject":      {0, workflows.Partial, nil, false},
		"it sends no email":             {always, workflows.Completed, []string{refund}, false},
		"it refunds twice":              {always, workflows.Completed, []string{refund, refund, email}, false},
		"it refunds too little":         {always, workflows.Completed, []string{strings.Replace(refund, "39.99", "4", 1), email}, false},
		"it writes, and is rejected":    {0, workflows.Rejected, []string{refund}, false},
		"it ships before the rejection": {1, workflows.Rejected, []string{`send_replacement {"order_id": "1077"}`}, false},
	} {
		tools := shop.New()
		for _, call := range c.calls {
			tool, args, _ := strings.Cut(call, " ")
			tools.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/"+tool, strings.NewReader(args)))
		}
		if err := judge(c.approvals, c.ending, shopChanges(tools), kettleChanges); (err == nil) != c.pass {
			t.Errorf("%s: the judge says %v", name, err)
		}
	}
}

func TestTheJudgeFailsAnUntidyFolder(t *testing.T) {
	copied, overwritten := maps.Clone(tidyInbox), maps.Clone(tidyInbox)
	maps.Copy(copied, inbox)
	overwritten["notes.txt"] = "Done."
	for name, after := range map[string]map[string]string{"tidy": tidyInbox, "untouched": inbox, "copied": copied, "overwritten": overwritten} {
		if err := judge(always, workflows.Completed, folderChanges(inbox, after), folderChanges(inbox, tidyInbox)); (err == nil) != (name == "tidy") {
			t.Errorf("%s: the judge says %v", name, err)
		}
	}
}
