package openapi

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxToolNameLength is MCP's limit on a tool name.
const maxToolNameLength = 128

// An operationSpec is an operation object of the description, with its context.
type operationSpec struct {
	*node
	toolName, id   string
	method, path   string
	root, pathItem *node
}

func (s *operationSpec) isReadOnly() bool {
	return s.method == http.MethodGet || s.method == http.MethodHead || s.method == "QUERY"

}

// listOperations returns the operations of a description, and a reason for each one that is skipped. Tool names are
// assigned before filtering, so they do not depend on the filter.
func listOperations(root *node) (specs []*operationSpec, skipReasons []string) {
	paths, err := root.get("paths").resolve()
	if err != nil {
		return nil, []string{"paths: " + err.Error()}
	}
	for _, entry := range paths.listMembersWithDuplicates() { // some descriptions repeat a path for each method
		if strings.HasPrefix(entry.key, "x-") {
			continue
		}
		pathItem, err := entry.resolve()
		if err != nil {
			skipReasons = append(skipReasons, entry.key+": "+err.Error())
		}
		for _, field := range listMethodFields(pathItem) {
			method := field.key
			definition, err := resolveOperation(field, method)
			if err != nil {
				skipReasons = append(skipReasons, method+" "+entry.key+": "+err.Error())
				continue
			}
			specs = append(specs, &operationSpec{
				node: definition, id: definition.get("operationId").getText(),
				method: method, path: entry.key, root: root, pathItem: pathItem,
			})
		}
	}
	assignToolNames(specs)
	return specs, skipReasons
}

// listMethodFields returns the operations of pathItem, each with its HTTP method as the key.
func listMethodFields(pathItem *node) (fields []*node) {
	methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"}
	for _, field := range pathItem.listMembersWithDuplicates() {
		field.key = strings.ToUpper(field.key)
		if slices.Contains(methods, field.key) {
			fields = append(fields, field)
		}
	}
	return append(fields, pathItem.get("additionalOperations").listChildren()...)
}

func resolveOperation(field *node, method string) (*node, error) {
	definition, err := field.resolve()
	switch {
	case err != nil:
		return nil, err
	case !httpguts.ValidHeaderFieldName(method) || strings.EqualFold(method, http.MethodConnect):
		return nil, errors.New("invalid method")
	case strings.EqualFold(method, http.MethodTrace):
		return nil, errors.New("the response would contain the credentials")
	case !definition.isObject():
		return nil, errors.New("the operation is not an object")
	}
	return definition, nil
}

// assignToolNames gives each operation a unique name. An operationId that is already a valid name has priority.
func assignToolNames(specs []*operationSpec) {
	usedNames := nameAllocator{}
	for _, spec := range specs {
		if spec.id != "" && sanitizeName(spec.id) == spec.id && usedNames[spec.id] == 0 {
			spec.toolName = usedNames.allocate(spec.id)
		}
	}
	for _, spec := range specs {
		if spec.toolName == "" {
			derivedName := sanitizeName(strings.ToLower(spec.method) + " " + spec.path)
			spec.toolName = usedNames.allocate(cmp.Or(sanitizeName(spec.id), derivedName))
		}
	}
}

// A nameAllocator maps each name to the number of times it was requested.
type nameAllocator map[string]int

// allocate returns requested, with a numeric suffix if that name is already in use.
func (a nameAllocator) allocate(requested string) string {
	name := requested
	for a[name] > 0 {
		a[requested]++
		suffix := "_" + strconv.Itoa(a[requested])
		name = requested[:min(len(requested), maxToolNameLength-len(suffix))] + suffix
	}
	a[name]++
	return name
}

// sanitizeName replaces each run of characters that MCP does not allow in a name with "_".
func sanitizeName(input string) string {
	isInvalid := func(r rune) bool { return r > 'z' || !isUnreserved(byte(r)) }
	name := strings.Join(strings.FieldsFunc(input, isInvalid), "_")
	return name[:min(len(name), maxToolNameLength)]
}
