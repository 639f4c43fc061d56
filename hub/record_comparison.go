package hub

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub/internal/record"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/tooldiff"
)

const maxNoticeNameBytes = 200

// A comparison is the difference between a server's record and one of its tool lists. It is immutable.
type comparison struct {
	list    *list
	changes []tooldiff.Change
	digest  string
	tools   []Tool // the list as callers see it: without hidden tools, and with no safer hints than the recorded ones

	// By the name of a changed or new tool.
	hidden   map[string]bool
	recorded map[string]*policy.RecordedDefinition
}

func (l *list) getDefinitions() tooldiff.Definitions {
	definitions := tooldiff.Definitions{Instructions: l.instructions}
	for _, tool := range l.tools {
		definitions.Tools = append(definitions.Tools, tool.Raw)
	}
	return definitions
}

func (l *list) newRecord(server string) *record.Record {
	return &record.Record{Server: server, Definitions: l.getDefinitions(), Capabilities: l.clientCapabilities}
}

// listClientCapabilities names the capabilities that the server has seen declared in caller's requests.
func (c *connection) listClientCapabilities(caller *Caller) (names []string) {
	if !c.isModern {
		caller = &c.upstream.hub.localCaller
	}
	for _, name := range []string{"elicitation", "sampling"} {
		if isEnabled(rawjson.Get(caller.Capabilities, name)) {
			names = append(names, name)
		}
	}
	if protocol.HasExtension(caller.Capabilities, protocol.ExtensionApps) {
		names = append(names, protocol.ExtensionApps)
	}
	return names
}

func containsAll(set, subset []string) bool {
	return !slices.ContainsFunc(subset, func(name string) bool { return !slices.Contains(set, name) })
}

// listChanges omits the differences that the client's capabilities or the era can explain, and that widen nothing.
func listChanges(stored *record.Record, l *list) []tooldiff.Change {
	current := l.getDefinitions()
	if !l.isLive {
		current.Instructions = stored.Instructions
	}
	mayOmitTools := !l.isLive || !containsAll(l.clientCapabilities, stored.Capabilities)
	hasOtherCapabilities := mayOmitTools || !containsAll(stored.Capabilities, l.clientCapabilities)
	return slices.DeleteFunc(tooldiff.Compare(stored.Definitions, current), func(change tooldiff.Change) bool {
		return mayOmitTools && change.Path == "" && change.After == nil ||
			hasOtherCapabilities && change.Path == "_meta" || change.Path == "execution"
	})
}

func (u *upstream) newComparison(stored *record.Record, l *list) *comparison {
	c := &comparison{list: l, changes: listChanges(stored, l)}
	if len(c.changes) == 0 {
		return c
	}
	c.digest = fmt.Sprintf("%x", sha256.Sum256(rawjson.Marshal([]any{c.changes, c.listChangedSchemas()})))
	c.hidden, c.recorded = map[string]bool{}, map[string]*policy.RecordedDefinition{}
	isChanged := map[string]bool{}
	for _, change := range c.changes {
		isChanged[change.Name] = true
	}
	recordedByName := map[string]Tool{}
	for _, definition := range stored.Tools {
		tool := ParseTool(u.Name, definition)
		recordedByName[tool.Name] = tool
	}
	for _, tool := range l.tools {
		previous, isRecorded := recordedByName[tool.Name]
		switch {
		case !isChanged[tool.Name]:
		case u.Lock:
			c.hidden[tool.Name] = true
			continue
		case isRecorded:
			c.recorded[tool.Name] = &policy.RecordedDefinition{Definition: previous.getPolicyDefinition()}
			tool = tool.limitHints(previous)
		case !u.AcceptNewTools && !u.Isolate: // an isolated server may list other tools for each principal
			c.recorded[tool.Name] = &policy.RecordedDefinition{IsAbsent: true}
		}
		c.tools = append(c.tools, tool)
	}
	return c
}

func (t Tool) getPolicyDefinition() policy.Definition {
	return policy.Definition{ReadOnly: t.ReadOnly, Destructive: t.Destructive, OpenWorld: t.OpenWorld}
}

// limitHints returns t with each hint that is safer than in recorded reset, also in Raw, because a gateway's client
// bases its own approval on the hints.
func (t Tool) limitHints(recorded Tool) Tool {
	resetHint := func(hint string, field *bool, value bool) {
		annotations := rawjson.Set(rawjson.Get(t.Raw, "annotations"), hint, []byte(strconv.FormatBool(value)))
		*field, t.Raw = value, rawjson.Set(t.Raw, "annotations", annotations)
	}
	if t.ReadOnly && !recorded.ReadOnly {
		resetHint("readOnlyHint", &t.ReadOnly, false)
		resetHint("destructiveHint", &t.Destructive, recorded.Destructive)
	}
	if !t.Destructive && recorded.Destructive {
		resetHint("destructiveHint", &t.Destructive, true)
	}
	if !t.OpenWorld && recorded.OpenWorld {
		resetHint("openWorldHint", &t.OpenWorld, true)
	}
	return t
}

func (c *comparison) formatNotice(server string) string {
	var names []string
	for _, change := range c.changes {
		if change.Name == "" {
			change.Name = "instructions"
		}
		names = append(names, change.Name)
	}
	nameList := text.FormatLine(strings.Join(slices.Compact(names), ", "), maxNoticeNameBytes)
	notice := "its definitions have changed (" + nameList + ")"
	if len(c.hidden) > 0 {
		notice += ", and the lock hides its changed and new tools"
	}
	return notice + "; `patchbay review " + server + "` shows the difference and accepts it"
}
