package manifest

// parseText reads the objects in YAML or JSON data, which may hold none. The error is Problems.
func parseText(name string, data []byte) (Set, error) {
	file, err := decodeText(name, data)
	if err != nil {
		return Set{}, Problems{fileProblem(name, err)}
	}
	results, err := parseFiles([]File{file})
	if err != nil {
		return Set{}, err
	}
	return results[0].set()
}
