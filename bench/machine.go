package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/bench/internal/report"
)

// ticksPerSecond is the unit of CPU time in /proc, on every Linux that Go supports.
const ticksPerSecond = 100

// The places of the fields that stat returns. The children's times are of those that have ended.
const statParent, statUser, statSystem, statChildUser, statChildSystem = 1, 11, 12, 13, 14

func describeMachine(ctx context.Context, root string) []report.Fact {
	ask := func(args ...string) string {
		answer, _ := output(ctx, root, args...)
		return answer
	}
	pin := func(file, name string) string {
		return find(filepath.Join(root, file), `(?m)^(?:require)?\s*`+regexp.QuoteMeta(name)+`(?: |==)(\S+)`)
	}
	const python = "bench/langgraph/requirements.txt"
	var facts []report.Fact
	for _, fact := range [][2]string{
		{"Date", time.Now().Format(time.DateOnly)},
		{"CPU", fmt.Sprintf("%d cores of %s", runtime.NumCPU(), cmp.Or(find("/proc/cpuinfo", `model name\s*: (.*)`), runtime.GOARCH))},
		{"Memory", fmt.Sprintf("%.0f GB", number(find("/proc/meminfo", `MemTotal:\s*(\d+)`))*1024/1e9)},
		{"Load at the start", find("/proc/loadavg", `(\S+)`)},
		{"System", ask("uname", "-srm")},
		{"planward", ask("git", "describe", "--always", "--dirty")},
		{"Go", runtime.Version()},
		{"Temporal server", pin("go.mod", "go.temporal.io/server")},
		{"Temporal Go SDK", pin("go.mod", "go.temporal.io/sdk")},
		{"Temporal CLI", ask("temporal", "--version")},
		{"PostgreSQL", ask("postgres", "--version")},
		{"Python", ask("python3", "--version")},
		{"LangGraph", pin(python, "langgraph")},
		{"LangGraph's SQLite checkpointer", pin(python, "langgraph-checkpoint-sqlite")},
		{"LangChain", pin(python, "langchain")},
		{"Eino", pin("bench/eino/go.mod", "github.com/cloudwego/eino")},
	} {
		facts = append(facts, report.Fact{Name: fact[0], Value: cmp.Or(fact[1], "not found")})
	}
	return facts
}

// find returns the first group of a pattern in a file, or "".
func find(file, pattern string) string {
	text, _ := os.ReadFile(file)
	if found := regexp.MustCompile(pattern).FindSubmatch(text); found != nil {
		return string(found[1])
	}
	return ""
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

// stat returns the fields of /proc/PID/stat that follow the program's name, or nil.
func stat(pid string) []string {
	text, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > statChildSystem {
		return fields
	}
	return nil
}

func cpuSeconds(ticks ...string) (sum float64) {
	for _, t := range ticks {
		sum += number(t) / ticksPerSecond
	}
	return sum
}

// descendantsCPU returns the CPU seconds of all that this program has started,
// directly or not, and whether or not it has ended.
func descendantsCPU() float64 {
	children, stats := map[string][]string{}, map[string][]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid := entry.Name(); number(pid) > 0 {
			if stats[pid] = stat(pid); stats[pid] != nil {
				parent := stats[pid][statParent]
				children[parent] = append(children[parent], pid)
			}
		}
	}
	var below func(pid string) float64
	below = func(pid string) float64 {
		sum := cpuSeconds(stats[pid][statChildUser], stats[pid][statChildSystem])
		for _, child := range children[pid] {
			sum += cpuSeconds(stats[child][statUser], stats[child][statSystem]) + below(child)
		}
		return sum
	}
	return below(strconv.Itoa(os.Getpid()))
}
