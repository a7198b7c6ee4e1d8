package plan

// Limits bound a run, its children included.
type Limits struct {
	MaxReplans    int `json:"max_replans"`
	MaxSteps      int `json:"max_steps"`
	MaxToolCalls  int `json:"max_tool_calls"`
	MaxModelCalls int `json:"max_model_calls"`
	MaxTokens     int `json:"max_tokens"`
	// MaxCostUSD is nil when cost is not limited.
	MaxCostUSD *float64 `json:"max_cost_usd,omitempty"`
	// MaxTime counts only time with a call in flight.
	MaxTime     Duration `json:"max_time"`
	MaxParallel int      `json:"max_parallel"`
	// FreshFor is how long a read may stand in for a new one.
	FreshFor Duration `json:"fresh_for"`
	// Explore is how many reads of an open plan may run before the first gate.
	Explore int `json:"explore"`
}

// LimitSettings are the limits that a config or a run states. Nil is unstated.
type LimitSettings struct {
	MaxReplans    *int      `json:"max_replans,omitempty"`
	MaxSteps      *int      `json:"max_steps,omitempty"`
	MaxToolCalls  *int      `json:"max_tool_calls,omitempty"`
	MaxModelCalls *int      `json:"max_model_calls,omitempty"`
	MaxTokens     *int      `json:"max_tokens,omitempty"`
	MaxCostUSD    *float64  `json:"max_cost_usd,omitempty"`
	MaxTime       *Duration `json:"max_time,omitempty"`
	MaxParallel   *int      `json:"max_parallel,omitempty"`
	FreshFor      *Duration `json:"fresh_for,omitempty"`
	Explore       *int      `json:"explore,omitempty"`
}

// Usage is what a run has spent, or is expected to.
type Usage struct {
	ModelCalls int     `json:"model_calls"`
	ToolCalls  int     `json:"tool_calls"`
	Tokens     int     `json:"tokens"`
	CostUSD    float64 `json:"cost_usd"`
}

func (u Usage) Plus(v Usage) Usage {
	return Usage{u.ModelCalls + v.ModelCalls, u.ToolCalls + v.ToolCalls, u.Tokens + v.Tokens, u.CostUSD + v.CostUSD}
}

func (u Usage) Minus(v Usage) Usage {
	return Usage{u.ModelCalls - v.ModelCalls, u.ToolCalls - v.ToolCalls, u.Tokens - v.Tokens, u.CostUSD - v.CostUSD}
}

// Review says when the model looks at results that passed their checks.
type Review string

const (
	ReviewBeforeWrites Review = "before_writes"
	ReviewEveryStep    Review = "every_step"
	ReviewNever        Review = "never"
)
