package activities

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/plan"
)

func (a *Activities) directory() wire.Directory {
	return wire.Directory{Groups: a.config.Groups, Keyed: a.config.Web.Names(), Proxy: a.config.Web.Proxy != nil, Settings: a.settings[fingerprint.People]}
}

// identify checks a proof against the config as it is now, so that a key which has been taken out stops counting at once.
func (a *Activities) identify(ctx context.Context, in wire.IdentifyInput) (wire.Identified, error) {
	out := wire.Identified{Proof: in.Proof, Person: wire.Person{Name: in.Statement.By}, Directory: a.directory()}
	if err := requireSettings(ctx, in.Settings, out.Directory.Settings); err != nil {
		return out, err
	}
	var key string
	if key, out.Valid = proof.Verify(in.Proof, in.Statement); !out.Valid {
		return out, nil
	}
	if holder := a.config.Web.Holder(key); holder != "" {
		out.Person = wire.Person{Name: holder, Proven: true}
		return out, nil
	}
	pageKey, err := a.proxyKey()
	out.ByProxy = key == pageKey && out.Person.Name != ""
	out.Person.Proven = out.ByProxy
	return out, err
}

// proxyKey returns the key with which the review page vouches for the names that its proxy gives.
func (a *Activities) proxyKey() (string, error) {
	switch proxy := a.config.Web.Proxy; {
	case proxy == nil:
		return "", nil
	case proxy.Key != "":
		return proxy.Key, nil
	}
	secret, err := access.PageSecret(a.dataDir)
	if err != nil {
		return "", err
	}
	return proof.NewSigner(secret).Key(), nil
}

func (a *Activities) policy() (summary wire.Policy) {
	policy := plan.PolicyOf(a.config.Rules)
	if len(policy) == 0 {
		return summary
	}
	summary = wire.Policy{Digests: map[string]string{}, Counted: policy.ReadingCalls()}
	for tool := range policy {
		summary.Digests[tool] = policy.Digest(tool)
	}
	return summary
}

// otherPolicy reports whether a write was cleared under other rules than this worker has.
func (a *Activities) otherPolicy(in wire.ToolInput) bool {
	return in.Policy != "" && in.Policy != wire.AnyPolicy && in.Policy != plan.PolicyOf(a.config.Rules).Digest(in.Tool)
}

// checkUnruled holds back the write of a run that began before there were policies, if one would stop it.
func (a *Activities) checkUnruled(in wire.ToolInput, args json.RawMessage) error {
	if in.Key == "" || in.Policy != "" {
		return nil
	}
	if ruling := plan.PolicyOf(a.config.Rules).Judge(in.Tool, nil)(args); ruling.Denied != "" || ruling.Needs != nil {
		return fmt.Errorf("%s now has a rule that this run cannot apply, because an earlier release of planward started the run: cancel the run if it is still running, and then resume it", in.Tool)
	}
	return nil
}
