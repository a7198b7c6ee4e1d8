package config

type Research struct {
	// Roots are the absolute folders in which a run's docs must lie.
	Roots []string `json:"roots"`
}

func (l *loader) checkRoots() {
	for preset, roots := range map[string][]string{"code": l.Code.Roots, "research": l.Research.Roots} {
		for i, root := range roots {
			if root == "" {
				l.fault([]string{preset, "roots", index(i)}, "is empty: give a folder")
			}
			roots[i] = l.resolve(root)
		}
	}
}
