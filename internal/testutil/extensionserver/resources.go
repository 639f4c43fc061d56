package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

const (
	appURI         = "ui://dashboard/view.html" // it is not in resources/list
	skillDirectory = "skill://review"
	description    = "Review code."
)

// readFiles returns the content of the server's resources, by URI.
// The skill that is named after the label is not in skills/list.
func (s *server) readFiles() map[string]string {
	const manifest = "---\nname: %s\ndescription: " + description + "\n---\n\nThe skill of %s.\n"
	return map[string]string{
		appURI:                       "<p>the view of " + s.label + "</p>",
		skillDirectory + "/SKILL.md": fmt.Sprintf(manifest, "review", s.label),
		skillDirectory + "/references/" + s.label + ".md": "The checklist of " + s.label + ".\n",
		"skill://unlisted-" + s.label + "/SKILL.md":       fmt.Sprintf(manifest, "unlisted-"+s.label, s.label),
	}
}

func (s *server) describeSkill(directory string) object {
	files := s.readFiles()
	var resources []object
	for _, uri := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(uri, directory+"/") {
			digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(files[uri])))
			resources = append(resources, object{"uri": uri, "digest": digest, "size": len(files[uri])})
		}
	}
	frontmatter := object{"name": strings.TrimPrefix(directory, "skill://"), "description": description}
	return object{"uri": directory + "/SKILL.md", "frontmatter": frontmatter, "resources": resources}
}

func (s *server) listDirectory(directory string) []object {
	var children []object
	for _, uri := range slices.Sorted(maps.Keys(s.readFiles())) {
		path, isInside := strings.CutPrefix(uri, directory+"/")
		name, _, isDirectory := strings.Cut(path, "/")
		child := object{"uri": directory + "/" + name, "name": name, "mimeType": "text/markdown"}
		if isDirectory {
			child["mimeType"] = "inode/directory"
		}
		if isInside {
			children = append(children, child)
		}
	}
	return children
}

func (s *server) handleResourceRequest(method, uri string) (object, rpcError) {
	content, exists := s.readFiles()[uri]
	switch {
	case method == "resources/list":
		return object{"resources": []object{
			{"uri": skillDirectory + "/SKILL.md", "name": "review", "description": description,
				"mimeType": "text/markdown"},
		}}, nil
	case method == "skills/list":
		return object{"skills": []object{s.describeSkill(skillDirectory)}}, nil
	case method == "skills/get" && exists && strings.HasSuffix(uri, "/SKILL.md"):
		return object{"skill": s.describeSkill(strings.TrimSuffix(uri, "/SKILL.md"))}, nil
	case method == "resources/directory/read" && s.listDirectory(uri) != nil:
		return object{"resources": s.listDirectory(uri)}, nil
	case method == "resources/read" && uri == appURI:
		return object{"contents": []object{{"uri": uri, "mimeType": "text/html;profile=mcp-app", "text": content}}}, nil
	case method == "resources/read" && exists:
		return object{"contents": []object{{"uri": uri, "mimeType": "text/markdown", "text": content}}}, nil
	case method == "resources/read", method == "skills/get", method == "resources/directory/read":
		return nil, newError(protocol.CodeInvalidParams, "not found")
	}
	return nil, newError(protocol.CodeMethodNotFound, "method not found")
}
