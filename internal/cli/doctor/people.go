package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/view"
)

// approvers warns about rules that nobody could satisfy. They are not errors, because the config must still load
// after a key is removed.
func (e *checker) approvers() (checks []view.Check) {
	web, able := e.config.Web, map[string]int{"": len(e.config.Web.Names())}
	for _, group := range sortedKeys(e.config.Groups) {
		for _, name := range e.config.Groups[group] {
			if web.Proxy != nil || slices.ContainsFunc(web.Names(), func(keyed string) bool { return strings.EqualFold(keyed, name) }) {
				able[group]++
				continue
			}
			checks = append(checks, subject{KindConfig, "groups." + group}.warn(name+" has no key, and so cannot approve", "correct the name, or add the key that planward token prints")...)
		}
	}
	for i, rule := range e.config.Rules {
		if need := rule.Needs; need != nil && able[need.Group] < max(need.Count, 1) && (need.Group != "" || web.Proxy == nil) {
			detail := fmt.Sprintf("needs %s, but %d could approve", need.Describe(), able[need.Group])
			checks = append(checks, subject{KindConfig, fmt.Sprint("rule ", i+1)}.warn(detail, "add people with keys, or lower the count")...)
		}
	}
	return checks
}
