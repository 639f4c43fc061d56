package openapi

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	// maxReferenceDepth is the maximum length of a chain of references.
	maxReferenceDepth = 64
	// nullReference is the value of reference for a $ref that is null.
	nullReference = "null"
)

// A node is a lazily parsed JSON value. A nil node represents a missing value and is a valid receiver.
type node struct {
	key      string
	raw      []byte
	document *document

	childNodes []*node
	childByKey map[string]*node // nil until the first call of children
}

// listChildren returns the members of an object or the items of an array. For a duplicate key, the last value is used.
func (n *node) listChildren() []*node {
	if n == nil {
		return nil
	}
	if n.childByKey != nil {
		return n.childNodes
	}
	n.childByKey = map[string]*node{}
	addChild := func(key string, raw []byte) {
		if existing := n.childByKey[key]; existing != nil {
			existing.raw = raw
			return
		}
		n.childByKey[key] = &node{key: key, raw: raw, document: n.document}
		n.childNodes = append(n.childNodes, n.childByKey[key])
	}
	for i, item := range rawjson.Items(n.raw) {
		addChild(strconv.Itoa(i), item)
	}
	if n.isObject() {
		for _, member := range rawjson.Members(n.raw) {
			addChild(member.Key, member.Value)
		}
	}
	return n.childNodes
}

// listMembersWithDuplicates returns the members of an object, including every occurrence of a duplicate key.
func (n *node) listMembersWithDuplicates() (members []*node) {
	if n.isObject() {
		for _, member := range rawjson.Members(n.raw) {
			members = append(members, &node{key: member.Key, raw: member.Value, document: n.document})
		}
	}
	return members
}

func (n *node) get(key string) *node {
	if len(n.listChildren()) == 0 {
		return nil
	}
	return n.childByKey[key]
}

func (n *node) isObject() bool { return n != nil && rawjson.IsObject(n.raw) }
func (n *node) isArray() bool  { return n != nil && n.raw[0] == '[' }

// isTrue also accepts "yes", which is a boolean in YAML 1.1.
func (n *node) isTrue() bool { return n.getText() == "true" || n.getText() == "yes" }

// getText returns a string, number or boolean as text. Numbers are needed because YAML parses `swagger: 2.0` as one.
func (n *node) getText() string {
	if n == nil {
		return ""
	}
	text, _ := formatScalar(n.raw)
	return text
}

// listTexts returns the text of each child.
func (n *node) listTexts() (listTexts []string) {
	for _, child := range n.listChildren() {
		listTexts = append(listTexts, child.getText())
	}
	return listTexts
}

// listKeys returns the key of each child.
func (n *node) listKeys() (listKeys []string) {
	for _, child := range n.listChildren() {
		listKeys = append(listKeys, child.key)
	}
	return listKeys
}

// getLocation returns the "in" field of a parameter or security scheme, in lowercase.
func (n *node) getLocation() string { return strings.ToLower(strings.TrimSpace(n.get("in").getText())) }

// formatScalar returns the text of a JSON scalar, with "" for null. isScalar is false for an object or an array.
func formatScalar(raw []byte) (text string, isScalar bool) {
	switch raw[0] {
	case '"':
		return rawjson.String(raw), true
	case '{', '[':
		return "", false
	case 'n':
		return "", true
	}
	return string(raw), true
}

// getReference returns the value of $ref, or "". A schema property named $ref has an object value and yields "".
func (n *node) getReference() string {
	value := n.get("$ref")
	if value != nil && string(value.raw) == "null" {
		return nullReference
	}
	return value.getText()
}

// resolve follows references until it reaches a node that is not a reference.
func (n *node) resolve() (_ *node, err error) {
	for depth := 0; n.getReference() != ""; depth++ {
		if depth == maxReferenceDepth {
			return nil, fmt.Errorf("$ref %q is circular", n.getReference())
		}
		n, err = n.followReference()
		if err != nil {
			return nil, err
		}
	}
	return n, nil
}

// followReference returns the direct target of the $ref in n.
func (n *node) followReference() (*node, error) {
	reference := n.getReference()
	if reference == nullReference {
		return nil, errors.New(`$ref is empty: in YAML, put quotes around a value that starts with "#"`)
	}
	fileURL, fragment, _ := strings.Cut(reference, "#")
	target := n.document.root
	if fileURL != "" {
		targetDocument, err := n.document.loader.loadReference(n.document, fileURL)
		if err != nil {
			return nil, fmt.Errorf("$ref %q: %w", reference, err)
		}
		target = targetDocument.root
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		target = target.get(token)
	}
	if target == nil {
		return nil, fmt.Errorf("$ref %q: target not found", reference)
	}
	return target, nil
}
