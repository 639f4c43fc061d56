package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/yamljson"
)

// Limits on a description, including all files that it references.
const (
	maxDescriptionBytes = 100_000_000
	maxDescriptionFiles = 10_000
)

var (
	errTooLarge       = fmt.Errorf("the description is larger than %d MB", maxDescriptionBytes/1_000_000)
	errNotDescription = errors.New(
		`not an OpenAPI 3 or Swagger 2 description: expected a field "openapi": "3.x" or "swagger": "2.0"`)
	errOutsideRoot = errors.New("the target is outside the description's directory or origin")
)

// A document is one file of a description.
type document struct {
	url    *url.URL // the scheme is file, http or https
	root   *node
	loader *documentLoader
}

// A documentLoader loads and caches the files of one description.
type documentLoader struct {
	openFile       fileOpener
	cache          map[string]loadResult // by URL
	remainingBytes int
}

type loadResult struct {
	document *document
	err      error
}

// loadDescription returns the root node of the description. Referenced files are loaded on demand.
func loadDescription(ctx context.Context, config *serverConfig, options builtin.Options) (*node, error) {
	loader := &documentLoader{cache: map[string]loadResult{}, remainingBytes: maxDescriptionBytes}
	rootURL, err := webapi.ParseURL(config.descriptionLocation)
	var displayName string
	if err == nil {
		displayName = rootURL.Host + rootURL.Path // the query and the password may be secrets
		loader.openFile = newHTTPOpener(ctx, config)
	} else {
		displayName = options.Path(config.descriptionLocation)
		path, err := filepath.EvalSymlinks(displayName)
		if err != nil {
			return nil, err
		}
		rootURL = &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		loader.openFile = newDirectoryOpener(filepath.Dir(path), strings.TrimSuffix(rootURL.Path, filepath.Base(path)))
	}
	rootDocument, err := loader.loadURL(rootURL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", displayName, err)
	}
	return rootDocument.root, nil
}

func isDescription(root *node) bool {
	return strings.HasPrefix(root.get("openapi").getText(), "3") ||
		strings.HasPrefix(root.get("swagger").getText(), "2")
}

// loadReference loads the file at reference, which is resolved against the URL of base.
func (l *documentLoader) loadReference(base *document, reference string) (*document, error) {
	target, err := base.url.Parse(reference)
	if err != nil {
		return nil, errors.New("invalid URL")
	}
	if !webapi.IsSameOrigin(target, base.url) {
		return nil, errOutsideRoot
	}
	return l.loadURL(target)
}

func (l *documentLoader) loadURL(target *url.URL) (*document, error) {
	result, isCached := l.cache[target.String()]
	if !isCached {
		if len(l.cache) >= maxDescriptionFiles {
			return nil, fmt.Errorf("the description has more than %d files", maxDescriptionFiles)
		}
		result.document, result.err = l.readDocument(target)
		l.cache[target.String()] = result
	}
	return result.document, result.err
}

func (l *documentLoader) readDocument(target *url.URL) (*document, error) {
	file, finalURL, err := l.openFile(target)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(l.remainingBytes)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > l.remainingBytes {
		return nil, errTooLarge
	}
	data, err = text.Decode(data)
	if err != nil {
		return nil, err
	}
	source := data
	data, err = convertToJSON(source, l.remainingBytes)
	if err != nil {
		return nil, yamljson.ExplainSyntaxError(err, source)
	}
	if len(l.cache) == 0 && !isDescription(&node{raw: data}) { // the root file
		return nil, yamljson.ExplainSyntaxError(errNotDescription, source)
	}
	l.remainingBytes -= len(data)
	loaded := &document{url: finalURL, loader: l}
	loaded.root = &node{raw: data, document: loaded}
	return loaded, nil
}

// convertToJSON converts JSON, JSON with comments or YAML to standard JSON.
func convertToJSON(data []byte, maxBytes int) ([]byte, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the file is not valid UTF-8: save it as UTF-8")
	}
	trimmed := bytes.TrimSpace(data)
	if bytes.HasPrefix(trimmed, []byte("<")) {
		return nil, errors.New("the file is a web page: pass the URL of the JSON or YAML that the page displays")
	}
	startsWithComment := bytes.HasPrefix(trimmed, []byte("//")) || bytes.HasPrefix(trimmed, []byte("/*"))
	if !rawjson.IsObject(trimmed) && !startsWithComment {
		return yamljson.Convert(data, maxBytes)
	}
	if err := rawjson.Check(trimmed); !errors.Is(err, rawjson.ErrSyntax) {
		return trimmed, err
	}
	// hujson accepts comments and trailing commas, and reports other syntax errors with a line number.
	standardized, err := hujson.Standardize(append(data, '\n'))
	return bytes.TrimSpace(standardized), err
}
