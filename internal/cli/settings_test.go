package cli_test

import (
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

func TestEachRunWritesToTheAccountOfItsCommand(t *testing.T) {
	t.Parallel()
	b := openBank(t, 12)
	b.as("served", "serve", "--port", "0", "--ui-port", "0").AwaitServer()
	test, live := b.as("test", "apply", "pay.yaml", "--yes", "--id", "t"), b.as("live", "apply", "pay.yaml", "--yes", "--id", "l")
	wantExit(t, test, 0)
	wantExit(t, live, 0)
	b.want(map[string]int{"test": 12, "live": 12})
	wantExit(t, start(t, b.dir, "audit", "l"), 0)
}

func TestApprovingFromAnotherConfigSendsNothingThere(t *testing.T) {
	t.Parallel()
	b := openBank(t, 2)
	wantExit(t, b.as("test", "apply", "pay.yaml", "--id", "r"), 5)
	stray := b.as("live", "approve", "r", "--version", "1")
	wantExit(t, stray, 5)
	stray.Await(`the settings of pay \(address\) have changed`)
	stray.Await("keep the old settings")
	blind := b.as("test", "approve", "r", "--version", "2")
	wantExit(t, blind, 2)
	blind.Await("nothing was approved: version 2 would use tool settings from a different config")
	b.want(map[string]int{})

	wantExit(t, b.as("test", "resume", "r", "--yes"), 0)
	b.want(map[string]int{"test": 2})
	wantExit(t, start(t, b.dir, "audit", "r"), 0)
}

func TestNewSettingsAreApprovedFromTheirOwnConfig(t *testing.T) {
	t.Parallel()
	b := openBank(t, 2)
	wantExit(t, b.as("old", "apply", "pay.yaml", "--id", "r"), 5)
	wantExit(t, b.as("new", "approve", "r", "--version", "1"), 5)
	wantExit(t, b.as("new", "approve", "r", "--version", "2"), 0)
	b.want(map[string]int{"new": 2})
}

func TestServeTakesUpAnEditedConfig(t *testing.T) {
	t.Parallel()
	b := openBank(t, 1)
	server := testbed.Serve(t, b.dir)

	b.configure(`tools: {pay: {http: {url: BANK/moved}}, tip: {http: {url: BANK/tips}}}`)
	wantExit(t, start(t, b.dir, "apply", "pay.yaml", "--yes", "--detach"), 0)
	rig.Until(t, "the payment to the new address", func() bool { return b.count("moved") == 1 })

	write(t, b.dir, "tip.yaml", "steps: [{id: tip, tool: tip}]")
	wantExit(t, start(t, b.dir, "schedule", "tip.yaml", "--cron", "@every 2s", "--yes"), 0)
	rig.Until(t, "the schedule to use the new tool", func() bool { return b.count("tips") > 0 })

	b.configure("tools: [")
	server.Await("last valid")
	tips := b.count("tips")
	rig.Until(t, "the schedule to go on under the last good config", func() bool { return b.count("tips") > tips })
	if n := b.count("test"); n > 0 {
		t.Errorf("%d payments went to the old address", n)
	}
}

func TestARuleAddedWhileServeRunsHoldsForAWaitingRun(t *testing.T) {
	t.Parallel()
	b := openBank(t, 1)
	testbed.Serve(t, b.dir)
	wantExit(t, start(t, b.dir, "apply", "pay.yaml", "--id", "r"), 5)
	b.configure("tools: {pay: {http: {url: BANK/test}}}\nrules: [{tool: pay, deny: 'true', message: Payments are frozen.}]")
	approve := start(t, b.dir, "approve", "r", "--version", "1")
	wantExit(t, approve, 3)
	approve.Await("Payments are frozen")
	b.want(map[string]int{})
}
