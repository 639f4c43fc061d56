package sql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

type executeArgs struct {
	SQL    string            `json:"sql" jsonschema:"one SQL statement"`
	Params []json.RawMessage `json:"params,omitempty" jsonschema:"values for the placeholders, in order"`
}

type describeArgs struct {
	Table string `json:"table" jsonschema:"a name as list_tables shows it"`
}

func (db *database) addTools(server *mcp.Server) {
	statementKind := "one read-only SQL query"
	if db.write {
		statementKind = "one SQL statement (SELECT, INSERT, UPDATE or other)"
	}
	schema := builtin.Schema[executeArgs]()
	schema.Properties["params"].Items.Description = `a string, number, boolean or null; a blob is {"hex":"00ff"}`
	builtin.AddTool(server, &mcp.Tool{
		Name: "execute_sql",
		Description: fmt.Sprintf(
			"Run %s on the %s database. Put values in params, as in: WHERE id = %s. Returns at most %d rows.",
			statementKind, db.name, db.formatPlaceholder(1), db.maxRows),
		InputSchema: schema,
		Annotations: newAnnotations(db.write),
	}, func(ctx context.Context, args executeArgs) (*mcp.CallToolResult, error) {
		result, err := db.callStatement(ctx, db.write, args.SQL, args.Params)
		if _, isUnknownName := errors.AsType[unknownNameError](err); isUnknownName {
			err = db.appendSchemaHint(ctx, err, args.SQL)
		}
		return result, err
	})

	builtin.AddTool(server, &mcp.Tool{
		Name: "list_tables",
		Description: "List the tables with their columns and foreign keys; call this before writing SQL. " +
			"For a large schema it lists only names and comments.",
		Annotations: newAnnotations(false),
	}, func(ctx context.Context, _ struct{}) (*mcp.CallToolResult, error) {
		out, err := db.listTablesWithColumns(ctx)
		if err != nil {
			return nil, err
		}
		return out.toToolResult(), nil
	})

	builtin.AddTool(server, &mcp.Tool{
		Name:        "describe_table",
		Description: "Show one table's full definition. It has the columns, types, keys, indexes and comments.",
		Annotations: newAnnotations(false),
	}, func(ctx context.Context, args describeArgs) (*mcp.CallToolResult, error) {
		description, err := db.describeTable(ctx, db, args.Table)
		if err == nil && description == "" {
			err = fmt.Errorf("there is no table or view %q; use a name from list_tables", args.Table)
			err = db.appendSchemaHint(ctx, err, args.Table)
		}
		return builtin.Text(description), err
	})
}

func newAnnotations(write bool) *mcp.ToolAnnotations {
	if write {
		return &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	}
	return builtin.ReadOnly(false)
}

func (db *database) callStatement(
	ctx context.Context, write bool, sql string, rawParams []json.RawMessage,
) (*mcp.CallToolResult, error) {
	params := make([]any, len(rawParams))
	for i, raw := range rawParams {
		var err error
		params[i], err = decodeParam(raw)
		if err != nil {
			return nil, err
		}
	}
	out, err := db.run(ctx, write, db.getLimits(ctx), sql, params...)
	if err != nil {
		return nil, err
	}
	if write && out.status == "" {
		out.status = db.describeWrite(sql, out)
	}
	return out.toToolResult(), nil
}

// getLimits returns the limits of a result for the caller in ctx.
func (db *database) getLimits(ctx context.Context) limits {
	if builtin.GetCaller(ctx).IsScript() {
		return db.scriptLimits
	}
	return db.limits
}

// describeWrite says in words that sql is done, so that a model does not send it again. It returns "" for a query.
func (db *database) describeWrite(sql string, out *result) string {
	changesRows := slices.Contains([]string{"insert", "update", "delete", "replace", "merge"}, getFirstKeyword(sql))
	switch {
	case changesRows && out.affectedCount == 0 && out.rowCount == 0 && out.reachedLimit == "":
		return "The statement ran, but it affected no rows."
	case (changesRows || out.columns == nil) && db.isInMemory:
		return "Done: the statement was committed to the in-memory database. No file was changed."
	case changesRows || out.columns == nil:
		return "Done: the statement was committed."
	}
	return ""
}
