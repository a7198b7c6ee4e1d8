package main

import "time"

// A size says how much work each benchmark does, and in how many rounds.
type size struct {
	name                       string
	chainSteps, chainRounds    int
	loopWrites, loopRounds     int
	graphs, graphsAtOnce       int
	leastTool, mostTool        time.Duration
	shortSteps, longSteps      int
	longRounds                 int
	clusterRuns, clusterRounds int
	fewWaiting, manyWaiting    int
	approvals, startupRounds   int
	changes                    int
}

var fullSize = size{
	name:       "full",
	chainSteps: 200, chainRounds: 5,
	loopWrites: 1000, loopRounds: 5,
	graphs: 155, graphsAtOnce: 18, leastTool: 500 * time.Millisecond, mostTool: 3 * time.Second,
	shortSteps: 1000, longSteps: 10_000, longRounds: 2,
	clusterRuns: 1000, clusterRounds: 2,
	fewWaiting: 10, manyWaiting: 10_000, approvals: 50,
	startupRounds: 7, changes: 5000,
}

var quickSize = size{
	name:       "quick",
	chainSteps: 20, chainRounds: 1,
	loopWrites: 50, loopRounds: 1,
	graphs: 4, graphsAtOnce: 4, leastTool: 50 * time.Millisecond, mostTool: 300 * time.Millisecond,
	shortSteps: 10, longSteps: 100, longRounds: 1,
	clusterRuns: 40, clusterRounds: 1,
	fewWaiting: 3, manyWaiting: 30, approvals: 3,
	startupRounds: 1, changes: 200,
}
