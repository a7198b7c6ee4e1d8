package config

import "github.com/planward/planward/plan"

// ForEvaluation returns a copy that holds only what shapes a plan, and the encryption
// keys. It has no tool source, no store and nobody to notify, and it approves itself.
// It makes no read again after an approval, since a case gives its results in turn.
// The fields are listed one by one, so that a new one stays out of evaluations until it is added.
func (c *Config) ForEvaluation() *Config {
	return &Config{
		Path: c.Path, Dir: c.Dir,
		Models: c.Models, Routing: c.Routing, Instructions: c.Instructions, Rules: plan.Denials(c.Rules), Review: c.Review, Limits: c.Limits,
		Approval: Approval{When: c.Approval.When, AllowAuto: true}, Encryption: c.Encryption,
		// Presets describe these to the planner.
		Sources: c.Sources, Embeddings: c.Embeddings, Search: c.Search, Fetch: c.Fetch, Code: c.Code, Research: c.Research,
		root: c.root, secrets: c.secrets, noModel: c.noModel,
	}
}
