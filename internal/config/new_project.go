package config

import "path/filepath"

// CreateProject calls writeFiles, which creates the config file name with content in root. If root had no config
// before, that file is then trusted. No other file in root becomes trusted.
func CreateProject(root, name string, content []byte, writeFiles func() error) error {
	project := openProject(root)
	if err := writeFiles(); err != nil {
		return err
	}
	return project.trustOwnEdit(filepath.Join(root, name), nil, content)
}
