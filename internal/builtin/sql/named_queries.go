package sql

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const queriesVersion = 1

type queriesFile struct {
	Version int
	Queries map[string]namedQuery
}

type namedQuery struct {
	Description string
	SQL         string
	Write       bool
	Params      map[string]namedParam

	name             string
	placeholderNames []string // the parameter name of each placeholder
	schema           *jsonschema.Schema
}

type namedParam struct {
	Type        string
	Description string
	Default     any
	Enum        []any
	Optional    bool
}

func loadQueries(path string, dialect *dialect, cfg settings) ([]namedQuery, error) {
	data, err := text.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file queriesFile
	metadata, err := toml.Decode(string(data), &file)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, explainSyntaxError(err, string(data)))
	case file.Version > queriesVersion:
		return nil, fmt.Errorf("%s is version %d, which needs a newer Patchbay", path, file.Version)
	case len(metadata.Undecoded()) > 0:
		return nil, fmt.Errorf("%s: unknown key %s", path, metadata.Undecoded()[0])
	case len(file.Queries) == 0:
		return nil, fmt.Errorf("%s has no [queries.NAME] table", path)
	}
	var queries []namedQuery
	for _, name := range slices.Sorted(maps.Keys(file.Queries)) {
		query := file.Queries[name]
		query.name = name
		if err := cmp.Or(query.validate(cfg), query.bindPlaceholders(dialect), query.buildSchema()); err != nil {
			return nil, fmt.Errorf("%s: query %s: %w", path, name, err)
		}
		queries = append(queries, query)
	}
	return queries, nil
}

// explainSyntaxError names the cause of err if it is one that pasting from a chat or a web page leaves in content.
func explainSyntaxError(err error, content string) error {
	parseErr, ok := errors.AsType[toml.ParseError](err)
	lines := strings.Split(content, "\n")
	if !ok || parseErr.Position.Line < 1 || parseErr.Position.Line > len(lines) {
		return err
	}
	line, cause := lines[parseErr.Position.Line-1], ""
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		cause = "is a Markdown code fence; delete it and the closing fence"
	case strings.ContainsAny(line, "\u00a0\u202f\u3000\u200b"):
		cause = "has a no-break, full-width or zero-width space; replace it with an ordinary space"
	case strings.ContainsAny(line, "“”‘’"):
		cause = `has typographic quotes; TOML needs " or '`
	default:
		return err
	}
	return fmt.Errorf("line %d %s (%w)", parseErr.Position.Line, cause, err)
}

func (q *namedQuery) validate(cfg settings) error {
	switch {
	case !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(q.name):
		return errors.New("a name is up to 64 ASCII letters, digits, _ and -")
	case !cfg.onlyQueries && slices.Contains([]string{"execute_sql", "list_tables", "describe_table"}, q.name):
		return errors.New("a built-in tool has this name")
	case q.Write && !cfg.write:
		return errors.New("it has write = true, which needs --write")
	}
	return checkStatement(q.SQL)
}

// bindPlaceholders replaces each :name outside string literals and comments with a placeholder.
func (q *namedQuery) bindPlaceholders(dialect *dialect) (err error) {
	tokens := regexp.MustCompile(`(?s)` + dialect.quotedPattern + `|:[\pL_][\pL\pN_]*`)
	q.SQL = tokens.ReplaceAllStringFunc(q.SQL, func(token string) string {
		name, ok := strings.CutPrefix(token, ":")
		if !ok || name == ":" {
			return token
		}
		if _, declared := q.Params[name]; !declared {
			err = fmt.Errorf(`the SQL uses :%s; declare it with params.%[1]s = { type = "string" }`, name)
		}
		// Reusing a numbered placeholder lets the server infer a single type for the parameter.
		isNumbered := dialect.formatPlaceholder(1) != dialect.formatPlaceholder(2)
		if i := slices.Index(q.placeholderNames, name); i >= 0 && isNumbered {
			return dialect.formatPlaceholder(i + 1)
		}
		q.placeholderNames = append(q.placeholderNames, name)
		return dialect.formatPlaceholder(len(q.placeholderNames))
	})
	return err
}

func (q *namedQuery) buildSchema() error {
	q.schema = builtin.Schema[struct{}]()
	q.schema.Properties = map[string]*jsonschema.Schema{}
	for name := range q.Params {
		if !slices.Contains(q.placeholderNames, name) {
			return fmt.Errorf("the SQL never uses :%s (a name inside quotes is only text)", name)
		}
	}
	for _, name := range q.placeholderNames {
		param := q.Params[name]
		if q.schema.Properties[name] != nil {
			continue
		}
		property := &jsonschema.Schema{
			Type: cmp.Or(param.Type, "string"), Description: param.Description, Enum: param.Enum,
		}
		if !slices.Contains([]string{"string", "integer", "number", "boolean"}, property.Type) {
			return fmt.Errorf("%s has the type %q; use string, integer, number or boolean", name, param.Type)
		}
		if param.Default != nil {
			var err error
			property.Default, err = json.Marshal(param.Default)
			if err != nil {
				return err
			}
		} else if !param.Optional {
			q.schema.Required = append(q.schema.Required, name)
		}
		q.schema.Properties[name] = property
		q.schema.PropertyOrder = append(q.schema.PropertyOrder, name)
	}
	if _, err := q.schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true}); err != nil {
		return fmt.Errorf("a default does not match its parameter's schema: %w", err)
	}
	return nil
}

func (db *database) addNamedQuery(server *mcp.Server, query namedQuery) {
	tool := &mcp.Tool{
		Name:        query.name,
		Description: query.Description,
		InputSchema: query.schema,
		Annotations: newAnnotations(query.Write),
	}
	runQuery := func(ctx context.Context, args map[string]json.RawMessage) (*mcp.CallToolResult, error) {
		params := make([]json.RawMessage, len(query.placeholderNames))
		for i, name := range query.placeholderNames {
			params[i] = args[name]
			if params[i] == nil || string(params[i]) == "null" {
				params[i] = query.schema.Properties[name].Default
			}
		}
		return db.callStatement(ctx, query.Write, query.SQL, params)
	}
	builtin.AddTool(server, tool, runQuery)
}
