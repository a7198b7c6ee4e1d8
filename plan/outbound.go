package plan

import "slices"

// Private returns the steps whose results are private, which means that they may hold data from a tool that is not
// outbound. It sets Outbound on the nodes of the calls that could send such data to an outside service. informed
// names the steps that a model wrote after it had seen a private result.
func Private(p *Plan, nodes []Node, tools Catalog, informed []string) map[string]bool {
	private, exposed := map[string]bool{}, map[string]bool{}
	for _, id := range informed {
		exposed[id] = true
	}
	anyPrivate := func(names []string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return private[name] })
	}
	// A step may refer to one below it, so this goes on until nothing changes.
	for grew := true; grew; {
		grew = false
		mark := func(id string, is bool) {
			if is && !private[id] {
				private[id], grew = true, true
			}
		}
		visit := func(step Step, node *Node, inherited bool) {
			outbound, inward := tools.reach(step)
			depends := inherited || anyPrivate(node.Uses)
			node.Outbound = outbound && depends && !node.Write
			// An outside service's reply to an approved call is not private.
			mark(step.ID, inward || depends && !outbound)
		}
		for i, step := range p.Steps {
			node := &nodes[i]
			if step.ForEach == "" {
				visit(step, node, exposed[step.ID])
				continue
			}
			for j, inner := range step.Body() {
				visit(inner, &node.Body[j], exposed[step.ID] || anyPrivate(node.Uses))
				node.Outbound = node.Outbound || node.Body[j].Outbound
				mark(step.ID, private[inner.ID])
			}
		}
	}
	return private
}

// reach reports whether a step calls an outbound tool, and whether it calls any other that has
// a result of its own. A preset keeps the two apart within its routines.
func (c Catalog) reach(step Step) (outbound, inward bool) {
	if step.Computed() || step.Tool == ToolLLM || step.Tool == ToolWait {
		return false, false
	}
	if step.Tool != ToolAgent {
		return c[step.Tool].Outbound, !c[step.Tool].Outbound
	}
	args, _ := decodeArgs(step.Args)
	names, _ := args["tools"].([]any)
	for _, name := range names {
		name, _ := name.(string)
		outbound, inward = outbound || c[name].Outbound, inward || !c[name].Outbound
	}
	return outbound, inward
}

// outboundAgents refuses an agent that could send a private result out, as nobody is shown its calls.
func (l *linter) outboundAgents() {
	if !slices.Contains(ToolsOf(l.plan.Steps...), ToolAgent) {
		return
	}
	nodes := Analyze(l.plan, l.Tools)
	Private(l.plan, nodes, l.Tools, nil)
	check := func(step Step, node Node) {
		switch outbound, inward := l.Tools.reach(step); {
		case step.Tool != ToolAgent || !outbound:
		case inward:
			l.fail(step.ID, "args.tools", "this agent could leak the results of its other tools through its outbound tools: use one agent step for the outbound tools and another for the rest")
		case node.Outbound:
			l.fail(step.ID, "args", "an agent with outbound tools could send the results that it uses to an outside service: call those tools in steps of their own, so that a person sees the arguments")
		}
	}
	for i, step := range l.plan.Steps {
		if _, frozen := l.Ran[step.ID]; frozen {
			continue
		}
		if step.ForEach == "" {
			check(step, nodes[i])
		}
		for j, inner := range step.Body() {
			check(inner, nodes[i].Body[j])
		}
	}
}
