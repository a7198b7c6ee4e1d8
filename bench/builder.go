package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A builder builds the programs under test, once a run, in a folder that lasts.
type builder struct {
	root, cache string
	reuse       []string
	built       map[string]error
}

// sources holds each program's folder, from the module's root.
var sources = map[string]string{
	"planward": ".", "worker": "worker", "profiled": "bench/profiled", "bare": "bench/bare", "eino": "bench/eino", "release": "worker",
}

func newBuilder(ctx context.Context, o options) (*builder, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the benchmarks read memory and CPU time from /proc, so they need Linux")
	}
	for _, name := range o.reuse {
		if sources[name] == "" {
			return nil, fmt.Errorf("--reuse names %q, which is no program: --help lists them", name)
		}
	}
	root, err := output(ctx, "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/planward/planward")
	if err != nil {
		return nil, fmt.Errorf("run this inside planward's repository: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	b := &builder{root: root, cache: filepath.Join(cache, "planward-bench"), reuse: o.reuse, built: map[string]error{}}
	return b, os.MkdirAll(b.cache, 0o700)
}

// program returns the path of one of sources.
func (b *builder) program(ctx context.Context, name string) (string, error) {
	path := filepath.Join(b.cache, fmt.Sprintf("bin-%.4x", sha256.Sum256([]byte(b.root))), name)
	if _, err := os.Stat(path); err == nil && slices.Contains(b.reuse, name) {
		return path, nil
	}
	if _, tried := b.built[name]; !tried {
		log.Print("building ", name)
		b.built[name] = b.build(ctx, name, path)
	}
	return path, b.built[name]
}

func (b *builder) build(ctx context.Context, name, path string) (err error) {
	dir := filepath.Join(b.root, sources[name])
	if name == "release" {
		if dir, err = b.releaseSource(ctx); err != nil {
			return err
		}
	}
	_, err = output(ctx, dir, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, ".")
	return err
}

// python returns the interpreter of a virtual environment with the pinned packages.
func (b *builder) python(ctx context.Context) (string, error) {
	requirements := filepath.Join(b.root, "bench", "langgraph", "requirements.txt")
	pins, err := os.ReadFile(requirements)
	if err != nil {
		return "", err
	}
	venv := filepath.Join(b.cache, fmt.Sprintf("venv-%.4x", sha256.Sum256(pins)))
	python, whole := filepath.Join(venv, "bin", "python"), filepath.Join(venv, "installed")
	if _, err := os.Stat(whole); err == nil {
		return python, nil
	}
	if _, err := output(ctx, "", "python3", "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"); err != nil {
		return "", skipf("LangGraph needs python3, 3.11 or later and with venv, on PATH")
	}
	log.Print("installing LangGraph in ", venv)
	if _, err := output(ctx, "", "python3", "-m", "venv", "--clear", venv); err != nil {
		return "", err
	}
	if _, err := output(ctx, "", python, "-m", "pip", "install", "--quiet", "--requirement", requirements); err != nil {
		return "", err
	}
	return python, os.WriteFile(whole, nil, 0o600)
}

// output runs a program to its end, and returns what it printed.
func output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
