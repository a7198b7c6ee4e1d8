package main

import (
	"context"
	"os"
	"path/filepath"
)

// releaseCommit is the last release, whose worker the loop benchmark compares with.
const releaseCommit = "8b300fa"

// releaseSource unpacks the release in the cache folder, and returns the folder of its worker.
func (b *builder) releaseSource(ctx context.Context) (string, error) {
	dir := filepath.Join(b.cache, "release-"+releaseCommit)
	if _, err := output(ctx, b.root, "git", "archive", "--output", dir+".tar", releaseCommit); err != nil {
		return "", skipf("it needs a git clone that holds the commit %s", releaseCommit)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	_, err := output(ctx, dir, "tar", "-xf", dir+".tar")
	return filepath.Join(dir, "worker"), err
}
