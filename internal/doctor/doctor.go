// Package doctor checks a config, its servers and the model, and suggests a next step for each problem.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/config"
	"github.com/patchbay-mcp/patchbay/internal/model/local"
	"github.com/patchbay-mcp/patchbay/internal/model/provider"
	"github.com/patchbay-mcp/patchbay/internal/policy"
)

const modelTimeout = 15 * time.Second

// A Level is the severity of a finding.
type Level string

// The levels. Every finding above OK has a next step.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Error   Level = "error"
)

// A Finding is the result of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"` // such as "command", "stdout" or a tool's name
	Message string `json:"message"`
	Next    string `json:"next,omitempty"`
}

// MaxLevel returns the highest severity among findings.
func MaxLevel(findings []Finding) Level {
	for _, level := range []Level{Error, Warning} {
		if slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == level }) {
			return level
		}
	}
	return OK
}

// CheckConfig reports the server count of each source, the notices and the empty tokens of cfg.
func CheckConfig(cfg *config.Config) []Finding {
	var findings []Finding
	counts := map[string]int{}
	var sources []string
	for _, s := range cfg.Servers {
		counts[s.Source]++
		if counts[s.Source] == 1 {
			sources = append(sources, s.Source)
		}
	}
	for _, source := range sources {
		findings = append(findings,
			Finding{Level: OK, Subject: "servers", Message: formatCount(counts[source], "server") + " from " + source})
	}
	if len(sources) == 0 {
		findings = append(findings, Finding{Warning, "servers", "there are none",
			"try --with demo, or run `patchbay add` or `patchbay import`"})
	}
	for _, notice := range cfg.Notices {
		finding := Finding{Warning, "file", notice, "correct that line, or remove it"}
		if index := strings.LastIndex(notice, "run `patchbay trust`"); index >= 0 {
			finding = Finding{Warning, "trust", strings.TrimSuffix(strings.TrimRight(notice[:index], ": "), ", then"),
				notice[index:]}
		}
		findings = append(findings, finding)
	}
	for _, token := range cfg.Tokens {
		if token.Token == "" {
			findings = append(findings, Finding{Warning, "token", token.Name + " has no value",
				"set its variable before you run `patchbay serve`"})
		}
	}
	return findings
}

// CheckRules reports the rule and pin patterns of cfg that match none of tools.
func CheckRules(cfg *config.Config, tools []hub.Tool) []Finding {
	var findings []Finding
	check := func(subject, pattern string) {
		isMatched := slices.ContainsFunc(tools, func(t hub.Tool) bool {
			return policy.MatchTool(pattern, t.Server, t.Name)
		})
		// A rule may refer to a disabled server, or to one in another project.
		isServerListed := slices.ContainsFunc(tools, func(t hub.Tool) bool {
			return strings.HasPrefix(pattern, t.Server+".")
		})
		if !isMatched && isServerListed {
			findings = append(findings, Finding{Warning, subject, fmt.Sprintf("%q matches no tool", pattern),
				"check its spelling against `patchbay tools`"})
		}
	}
	for _, rule := range cfg.Rules {
		check("rule", rule.Allow+rule.Ask+rule.Deny+rule.Limit)
	}
	for _, pattern := range cfg.Pinned {
		check("pin", pattern)
	}
	return findings
}

// CheckModel verifies the model's API key and base URL without spending tokens.
func CheckModel(ctx context.Context, opts provider.Options) Finding {
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	report, err := provider.Check(ctx, opts)
	isConfigured := opts.Model+opts.ConfigModel+opts.Getenv("PATCHBAY_MODEL") != ""
	switch {
	case err == nil:
		return Finding{Level: OK, Subject: report.Name, Message: fmt.Sprintf("%s (%s)", report.Detail, report.Reason)}
	case errors.Is(err, local.ErrSlowEngine):
		return Finding{Warning, report.Name, err.Error(),
			"use a release archive of llama.cpp, or the build that `make try` installs"}
	case report.Name == "" && !isConfigured:
		return Finding{Warning, "model", err.Error(), "set one up if you use run or chat; nothing else needs one"}
	case report.Name == "":
		return Finding{Error, "model", err.Error(), "`patchbay models` shows what can be used"}
	}
	return Finding{Error, report.Name, err.Error(), "check the key and the address, or choose another with --model"}
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
