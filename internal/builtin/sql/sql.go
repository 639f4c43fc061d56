// Package sql serves a SQLite, PostgreSQL or MySQL database, or CSV files, to a model.
package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/csvtable"
)

// maxLimit is the largest value of --max-rows and --max-bytes.
const maxLimit = 1_000_000_000

type settings struct {
	sources []string // one DSN, or any number of CSV files and :memory:
	write   bool
	limits
	scriptLimits limits
	timeout      time.Duration
	queriesFile  string
	onlyQueries  bool
	encoding     string
	csv          csvtable.Options
}

// New connects to the database named in opts.Args and returns a server for it.
func New(ctx context.Context, opts builtin.Options) (*mcp.Server, error) {
	cfg, err := parseArgs(opts.Args)
	if err != nil {
		return nil, err
	}
	dialect, err := newDialect(ctx, cfg, opts)
	if err != nil {
		return nil, err
	}
	var queries []namedQuery
	if cfg.queriesFile != "" {
		queries, err = loadQueries(opts.Path(cfg.queriesFile), dialect, cfg)
		if err != nil {
			return nil, err
		}
	}
	db, err := openDatabase(ctx, dialect, cfg)
	if err != nil {
		return nil, err
	}
	instructions := ""
	if !cfg.onlyQueries {
		instructions = "A " + dialect.name + " database. Call list_tables before you write SQL."
		instructions = strings.Join(append([]string{instructions}, dialect.notes...), "\n")
	}
	server := builtin.NewServer("sql", instructions)
	if !cfg.onlyQueries {
		db.addTools(server)
	}
	for _, query := range queries {
		db.addNamedQuery(server, query)
	}
	return server, nil
}

func parseArgs(args []string) (cfg settings, err error) {
	flags := builtin.Flags("sql")
	flags.BoolVar(&cfg.write, "write", false, "let statements change the database")
	flags.IntVar(&cfg.maxRows, "max-rows", 1000, "maximum number of rows in a result")
	flags.IntVar(&cfg.maxBytes, "max-bytes", 200_000, "maximum bytes of rows in a result")
	flags.DurationVar(&cfg.timeout, "timeout", 25*time.Second, "timeout of each statement")
	flags.StringVar(&cfg.queriesFile, "queries", "", "serve the named queries in this `file` as tools")
	flags.BoolVar(&cfg.onlyQueries, "only-queries", false, "serve the named queries and no other tool")
	flags.StringVar(&cfg.encoding, "encoding", "", "encoding of CSV files that are not UTF-8, such as gbk")
	flags.StringVar(&cfg.csv.Decimal, "decimal", "", "decimal separator of ambiguous numbers in CSV files: . or ,")
	flags.StringVar(&cfg.csv.DateOrder, "date-order", "", "order of ambiguous dates in CSV files: dmy or mdy")
	flags.StringArrayVar(&cfg.csv.TextColumns, "text-column", nil, "keep this CSV `column` as text; * is every column")
	err = flags.Parse(args)
	cfg.sources = flags.Args()
	cfg.write = cfg.write || slices.Contains(cfg.sources, memoryDSN)
	isDatabaseDSN := func(source string) bool { return !isMemorySource(source) }
	switch {
	case err != nil:
	case flags.NArg() == 0, flags.NArg() > 1 && slices.ContainsFunc(cfg.sources, isDatabaseDSN):
		err = errors.New("specify one database (a SQLite file, postgres://USER@HOST/NAME or mysql://USER@HOST/NAME), " +
			"or :memory: and CSV files")
	case !slices.Contains([]string{"", ".", ","}, cfg.csv.Decimal):
		err = errors.New("--decimal must be . or ,")
	case !slices.Contains([]string{"", "dmy", "mdy"}, cfg.csv.DateOrder):
		err = errors.New("--date-order must be dmy or mdy")
	case cfg.maxRows < 1 || max(cfg.maxRows, cfg.maxBytes) > maxLimit || cfg.maxBytes < 1,
		cfg.timeout < time.Millisecond:
		err = errors.New("--max-rows, --max-bytes and --timeout must be positive, and the first two at most a billion")
	case cfg.onlyQueries && cfg.queriesFile == "":
		err = errors.New("--only-queries needs --queries FILE")
	}
	if err != nil {
		return cfg, fmt.Errorf("%w\nusage: sql DSN [flags]\n%s", err, flags.FlagUsages())
	}
	cfg.scriptLimits = limits{maxLimit, builtin.MaxScriptResultBytes}
	if flags.Changed("max-rows") {
		cfg.scriptLimits.maxRows = cfg.maxRows
	}
	if flags.Changed("max-bytes") {
		cfg.scriptLimits.maxBytes = cfg.maxBytes
	}
	return cfg, nil
}
