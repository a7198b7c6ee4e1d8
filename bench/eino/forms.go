package main

import (
	"context"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/prebuilt/planexecute"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
)

// planExecute is Eino's prebuilt agent. It takes a plan's steps one at a time,
// but runs the tool calls of one turn in parallel. So the script gives it its
// best case: a plan of one step, whose turns each ask for every call that is ready.
func planExecute(ctx context.Context, r request) (func() error, error) {
	model, err := openai.NewChatModel(ctx, &openai.ChatModelConfig{BaseURL: r.Model, Model: "scripted", HTTPClient: client})
	if err != nil {
		return nil, err
	}
	read, err := utils.InferTool("read", "Make the read of one step.", func(ctx context.Context, in args) (result, error) {
		return call(ctx, r.Tools+"/read", in)
	})
	if err != nil {
		return nil, err
	}
	var config planexecute.Config
	if config.Planner, err = planexecute.NewPlanner(ctx, &planexecute.PlannerConfig{ToolCallingChatModel: model}); err != nil {
		return nil, err
	}
	tools := adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{read}}}
	if config.Executor, err = planexecute.NewExecutor(ctx, &planexecute.ExecutorConfig{Model: model, ToolsConfig: tools}); err != nil {
		return nil, err
	}
	if config.Replanner, err = planexecute.NewReplanner(ctx, &planexecute.ReplannerConfig{ChatModel: model}); err != nil {
		return nil, err
	}
	agent, err := planexecute.New(ctx, &config)
	if err != nil {
		return nil, err
	}
	runner := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent})
	return func() error {
		for events := runner.Query(ctx, r.Goal); ; {
			event, more := events.Next()
			if !more {
				return nil
			}
			if event.Err != nil {
				return event.Err
			}
		}
	}, nil
}

// workflow is a compose.Workflow with the job's own edges. It starts each node
// as soon as its inputs are there, and saves nothing on the way.
func workflow(ctx context.Context, r request) (func() error, error) {
	graph := compose.NewWorkflow[map[string]any, map[string]any]()
	for _, step := range r.Job.Steps {
		node := graph.AddLambdaNode(step.ID, compose.InvokableLambda(func(ctx context.Context, tokens map[string]any) (string, error) {
			in := args{Run: r.Job.Run, Step: step.ID, After: []string{}}
			for _, need := range step.Needs {
				token, _ := tokens[need].(string)
				in.After = append(in.After, token)
			}
			out, err := call(ctx, r.Tools+"/"+step.Tool, in)
			return out.Token, err
		}))
		for _, need := range step.Needs {
			node.AddInput(need, compose.ToField(need))
		}
		if len(step.Needs) == 0 {
			node.AddInput(compose.START)
		}
		graph.End().AddInput(step.ID, compose.ToField(step.ID))
	}
	compiled, err := graph.Compile(ctx)
	return func() error {
		_, err := compiled.Invoke(ctx, map[string]any{})
		return err
	}, err
}
