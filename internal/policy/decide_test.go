package policy

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestDecideCombinesOriginRulesAndDefinition(t *testing.T) {
	write, read, fetch := &Definition{}, &Definition{ReadOnly: true}, &Definition{ReadOnly: true, OpenWorld: true}
	allow, ask, deny := []Rule{{Allow: "s.t"}}, []Rule{{Ask: "s.t"}}, []Rule{{Deny: "s.t"}}
	privateLabels := Labels{PrivateSources: []string{"files"}}
	cleared := Labels{PrivateSources: []string{"files"}, ClearedServers: []string{"s"}}
	run, prompt := Decision{Action: ActionRun}, Decision{Action: ActionPrompt}
	for name, test := range map[string]struct {
		request  Request
		expected Decision
	}{
		"no definition": {Request{}, Decision{Action: ActionFetchDefinition}},
		"model write":   {Request{Definition: write}, prompt},
		"script write":  {Request{Origin: OriginScript, Definition: write}, prompt},
		"user write":    {Request{Origin: OriginUser}, run},
		"gateway write": {Request{Origin: OriginGateway}, run},
		"wrapped write": {Request{Origin: OriginGateway, Wrapped: true, AssumeYes: true, Definition: write},
			prompt},
		"wrapped open-world read": {Request{Origin: OriginGateway, Wrapped: true, Definition: fetch}, run},
		"closed-world read":       {Request{Definition: read}, run},
		"open-world read":         {Request{Definition: fetch}, prompt},
		"trusted hints":           {Request{Definition: fetch, TrustHints: true}, run},
		"allow rule":              {Request{Rules: allow}, run},
		"ask rule":                {Request{Rules: ask, AssumeYes: true}, Decision{Action: ActionPrompt, ByRule: true}},
		"ask rule for the user":   {Request{Origin: OriginUser, Rules: ask}, run},
		"principal's deny rule":   {Request{Rules: allow, Principal: Principal{Rules: deny}}, Decision{}},
		"dry run": {Request{Origin: OriginUser, DryRun: true, Definition: write},
			Decision{Action: ActionSkip}},
		"private data": {
			Request{Definition: fetch, TrustHints: true, Labels: privateLabels},
			Decision{Action: ActionPrompt, PrivateSources: privateLabels.PrivateSources},
		},
		"private data, cleared server": {Request{Definition: fetch, TrustHints: true, Labels: cleared}, run},
		"private data, closed world":   {Request{Definition: read, Labels: privateLabels}, run},
		"private data, allow rule":     {Request{Definition: fetch, Rules: allow, Labels: privateLabels}, run},
	} {
		test.request.Server, test.request.Tool = "s", "t"
		if actual := Decide(&test.request); !reflect.DeepEqual(actual, test.expected) {
			t.Errorf("%s: got %+v, expected %+v", name, actual, test.expected)
		}
	}
}

func TestDecideWithoutDefinitionAgreesWithEveryDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SampledFrom([]Rule{{Allow: "*"}, {Ask: "*"}, {Deny: "*"}, {Deny: "other"}})
		request := Request{
			Origin:     Origin(rapid.IntRange(0, int(OriginGateway)).Draw(t, "origin")),
			Rules:      rapid.SliceOfN(rules, 0, 2).Draw(t, "rules"),
			Wrapped:    rapid.Bool().Draw(t, "wrapped"),
			TrustHints: rapid.Bool().Draw(t, "trustHints"),
			AssumeYes:  rapid.Bool().Draw(t, "assumeYes"),
			DryRun:     rapid.Bool().Draw(t, "dryRun"),
		}
		decisionWithout := Decide(&request)
		request.Definition = new(rapid.Make[Definition]().Draw(t, "definition"))
		decisionWith := Decide(&request)
		if decisionWith.Action == ActionFetchDefinition ||
			decisionWithout.Action != ActionFetchDefinition && decisionWithout.Action != decisionWith.Action {
			t.Fatalf("got %+v without the definition and %+v with it", decisionWithout, decisionWith)
		}
	})
}
