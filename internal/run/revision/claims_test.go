package revision

import (
	"fmt"
	"testing"
)

func TestAScriptTakesOverTheClaimsThatItStillSupports(t *testing.T) {
	const supports = `, supports: [told]`
	for name, c := range map[string]struct {
		next           lines
		progress, want string
	}{
		"the same step":              {lines{notify}, "", "1 claims, supported by [told]"},
		"another step with its tool": {lines{`id: sorry, tool: mail, args: {text: sorry}`}, "", "1 claims, supported by [told]"},
		"a step that is done":        {lines{charge}, "notify:done", "1 claims, supported by []"},
		"nothing that supports it":   {lines{charge}, "", "0 claims, supported by []"},
	} {
		next := c.next.plan(t)
		CarryClaims(lines{told, notify + supports}.plan(t), next, progressOf(c.progress), tools)
		if got := fmt.Sprintf("%d claims, supported by %v", len(next.Claims), next.Steps[0].Supports); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
