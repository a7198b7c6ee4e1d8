package review

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// serveShop runs `planward serve` on the demo's shop, and returns the address of its page.
func serveShop(t *testing.T) (tools *shop.Shop, server *testbed.Process, page string) {
	tools, mux := shop.New(), http.NewServeMux()
	mux.Handle("/", tools)
	mux.Handle("/v1/", scripted.Handler(shop.Script))
	world := httptest.NewServer(mux)
	t.Cleanup(world.Close)
	dir := folderWith(t, map[string]string{"planward.yaml": string(shop.Config(world.URL, true)) + "web: {tokens: {support: " + token + "}}\n"})
	server = testbed.Serve(t, dir, "--web-port", "0")
	return tools, server, server.Await(`Review page: +(\S+)/\n`)[1]
}

func TestTheKettleRunFromTheBrowserAlone(t *testing.T) {
	t.Parallel()
	b := newTab(t)
	tools, server, page := serveShop(t)

	// Someone follows a link before they have signed in.
	b.open(page + "/runs/kettle")
	b.fill("Your token", "not-the-token"+kb.Enter)
	b.see("That token is not valid for this page")
	b.look("sign-in")
	b.fill("Your token", page+"/?token="+token+kb.Enter)
	b.see("There is no such run", "kettle")
	b.press("Inbox")
	b.see("Nothing waits for you")

	_, err := dial(t, server.Address).Start(t.Context(), runs.Start{ID: "kettle", Queue: workflows.TaskQueue, Goal: shop.KettleGoal, Input: workflows.Input{Goal: shop.KettleGoal}})
	must(t, err)
	b.see("Needs approval")
	b.look("inbox")
	b.press(shop.KettleGoal)
	// The reads have run, and the stock check has already led to a second plan.
	b.see("Version 2 needs your approval", "2 calls to approve", "What went wrong before this version", "replies come from a script")
	wantText(t, b.textOf("#summary"), "it is out of stock, so refund it", "An approval covers only these calls")
	wantText(t, b.textOf("#changes"), "issue_refund", "39.99", "from order", "cannot be undone", "The kettle is out of stock for 21 days")
	wantText(t, b.textOf("#decision"), "39.99")
	b.unfold()
	b.see("Changes from version 1", "Removed step ship")
	if strings.Contains(b.text(), "known later") {
		t.Errorf("every value is known, and the page says:\n%s", b.text())
	}
	b.look("kettle-2")
	stale := newTab(t)
	stale.open(page + "/runs/kettle")

	b.press("Edit the arguments of refund")
	b.fill("amount", "900")
	b.see("Large refunds go to finance.", "Before your edit, the value was 39.99")
	b.look("edit")
	b.press("Save as a new version")
	b.see("Your edit was not saved", "Large refunds go to finance.")
	b.until(`document.querySelector("textarea").value === "900"`)
	b.fill("amount", "${order.prize}")
	b.see(`did you mean "price"`)
	b.until(`document.querySelector("textarea").ariaInvalid === "true"`)
	b.fill("amount", "20")
	b.see("No problems were found", "step mail: it still uses ${order.price}")
	b.press("Save as a new version")
	b.see("Version 3 needs your approval", "support (proven) edited the plan")
	wantText(t, b.textOf("#summary"), "message of mail still says 39.99", "the answer still says 39.99")
	wantText(t, b.textOf("#changes"), "was 39.99", "from an edit")
	wantText(t, b.textOf("#decision"), "Read 2 warnings")

	// The other tab stays on the version that was read there, and its button does nothing.
	stale.see("A newer version has replaced the one that you were reading", "Version 2 needs your approval")
	stale.until(control("Approve version 2") + `.ariaDisabled`)
	stale.look("stale")
	// Nor does its form, as a browser without scripts would send it.
	eval[bool](stale, `document.getElementById("approve").submit(), true`)
	stale.see("Nothing was approved", "version 3 is the one that waits now")
	if effects := tools.Effects(); len(effects) > 0 {
		t.Fatalf("before the approval, the shop saw %v", effects)
	}

	// The keyboard is enough.
	b.until(`!` + control("Approve version 3") + `.ariaDisabled`)
	b.tabTo("Approve version 3")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.see("Completed", "2 writes made, approved by support")
	b.unfold()
	b.see("shown by refund", "shown by mail")
	b.look("kettle-done")
	effects := tools.Effects()
	if len(effects) != 2 || string(effects[0].Args) != `{"amount":20,"order_id":"1042"}` || effects[1].Tool != "email_customer" {
		t.Errorf("the shop saw %v, want a refund of 20 and an email", effects)
	}
	wantText(t, eval[string](b, control("Temporal Web")+`.href`), server.WebURL+"/namespaces/default/workflows/kettle/")
	b.press("Version 1")
	b.see("read-only view", "Ship a replacement")
	b.press("Sign out")
	b.see("Sign in to review plans")
}
