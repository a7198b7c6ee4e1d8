package docindex

// Survey counts the files that an index of path would hold, and names those that
// it would leave out for their kind, size or place. It reads and writes none.
func Survey(path, dataDir string) (files int, unreadable []Unreadable, err error) {
	f, err := openFolder(path, dataDir)
	if err != nil {
		return 0, nil, err
	}
	return len(f.files), f.unreadable, f.root.Close()
}
