package preset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAPathMustLieInARoot(t *testing.T) {
	top := t.TempDir()
	for _, dir := range []string{"root/a/b", "root/secret", "rooted", "outside/inner", "outside/secret"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"root/out": "outside/inner", "root/in": "root/a/b", "alias": "root"} {
		if err := os.Symlink(filepath.Join(top, target), filepath.Join(top, link)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(top)
	for name, allowed := range map[string]bool{
		"root": true, "root/a": true, "root/in": true, "root/a/../secret": true, "alias/a": true, "root/missing": true,
		".": false, "rooted": false, "outside/missing": false, "root/..": false, "root/../outside": false, "root/out": false, "root/out/missing": false,
		// The first leaves the root only as the system reads it, and the second only as Go does.
		"root/out/../secret": false, "root/in/../..": false,
	} {
		for _, root := range []string{"root", "alias"} {
			for _, given := range []string{name, top + "/" + name} {
				for _, byOwner := range []bool{false, true} {
					err := Path{Option: "docs", Name: given, Roots: []string{filepath.Join(top, root)}, RootsKey: "research.roots"}.Check(byOwner)
					if allowed != (err == nil) || err != nil && !strings.Contains(err.Error(), "not within research.roots") {
						t.Errorf("%s under %s: %v", given, root, err)
					}
				}
			}
		}
	}
}

func TestWithNoRootsOnlyTheOwnerNamesAPath(t *testing.T) {
	p := Path{Option: "dir", Name: t.TempDir(), RootsKey: "code.roots"}
	if err := p.Check(true); err != nil {
		t.Errorf("the owner is refused: %v", err)
	}
	if err := p.Check(false); err == nil || !strings.Contains(err.Error(), "has no code.roots") {
		t.Errorf("anybody else gets %v", err)
	}
}
