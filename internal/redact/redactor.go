package redact

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// minSecretLength prevents values such as "1" or "true" from redacting ordinary text.
const minSecretLength = 6

// A Redactor replaces known credentials with named placeholders. A credential that is an ordinary word is replaced
// only where it is used as a credential. The zero value is ready to use, and safe for concurrent use.
type Redactor struct {
	mu    sync.Mutex // serializes updates of table
	table atomic.Pointer[secretTable]
}

// A secretTable is immutable, so that redaction takes no lock.
type secretTable struct {
	names   map[string]string // by secret
	secrets []string
	forms   []replacement // every encoding of each secret but the words; longest first, as one may contain another
	words   []replacement
	tokens  []replacement // the secrets whose fragments are redacted too
	anchors [][]byte      // JSON that contains a secret contains one of these, however it is escaped
}

type replacement struct{ text, name string }

func (r *Redactor) load() *secretTable {
	if table := r.table.Load(); table != nil {
		return table
	}
	return &secretTable{}
}

// Add registers secrets that have no name.
func (r *Redactor) Add(secrets ...string) {
	for _, secret := range secrets {
		r.AddNamed("", secret)
	}
}

// AddNamed registers secret under name, such as its environment variable. A secret keeps its first name.
func (r *Redactor) AddNamed(name, secret string) {
	if len(secret) < minSecretLength || r.GetName(secret) != "" {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	previousState := r.load()
	if previousState.names[secret] != "" {
		return
	}
	name = sanitizeName(name)
	table := &secretTable{
		names:   map[string]string{secret: name},
		secrets: append(slices.Clip(previousState.secrets), secret),
		forms:   slices.Clone(previousState.forms),
		words:   slices.Clip(previousState.words),
		tokens:  slices.Clip(previousState.tokens),
		anchors: slices.Clip(previousState.anchors),
	}
	maps.Copy(table.names, previousState.names)
	forms := []string{secret}
	if isOrdinaryWord(secret) {
		table.words = append(table.words, replacement{secret, name})
	} else {
		forms = listEncodings(secret)
		for _, form := range forms {
			table.forms = append(table.forms, replacement{form, name})
		}
		slices.SortStableFunc(table.forms, func(a, b replacement) int { return cmp.Compare(len(b.text), len(a.text)) })
	}
	if !isOrdinaryWord(secret) && canBeFragmented(secret) {
		table.tokens = append(table.tokens, replacement{secret, name})
		table.addAnchors(secret[:minFragmentLength])
		table.addAnchors(secret[len(secret)-minFragmentLength:])
	}
	for _, form := range forms {
		table.addAnchors(form)
	}
	r.table.Store(table)
}

func (t *secretTable) addAnchors(form string) {
	for _, anchor := range findAnchors(form) {
		if !slices.ContainsFunc(t.anchors, func(knownAnchor []byte) bool {
			return bytes.Contains(anchor, knownAnchor)
		}) {
			t.anchors = append(t.anchors, anchor)
		}
	}
}

// Secrets returns the secrets that were added.
func (r *Redactor) Secrets() []string { return slices.Clip(r.load().secrets) }

// GetName returns the name in the placeholder of secret, or "" if secret was not added.
func (r *Redactor) GetName(secret string) string { return r.load().names[secret] }

// CompletePrefixLength returns the length of the prefix of the streamed text s that can be redacted without further
// input. The remainder may be the start of a credential.
func (r *Redactor) CompletePrefixLength(s string) int {
	forms := r.load().forms
	if len(forms) == 0 {
		return len(s)
	}
	length := len(s)
	for start := len(s) - 1; start >= 0 && length-start < len(forms[0].text); start-- {
		for _, form := range forms {
			end := start + len(form.text)
			if end > length && strings.HasPrefix(form.text, s[start:min(end, len(s))]) {
				length = start
			}
		}
	}
	return length
}

// String returns s with each credential replaced by its placeholder. It is idempotent.
func (r *Redactor) String(s string) string {
	table := r.load()
	for _, form := range table.forms {
		if strings.Contains(s, form.text) {
			s = strings.ReplaceAll(s, form.text, FormatPlaceholder(form.name))
		}
	}
	for _, token := range table.tokens {
		s = replaceFragments(s, token)
	}
	for _, word := range table.words {
		s = replaceCredentialUses(s, word, false)
	}
	return s
}

// JSON redacts the strings of data, including the base64 text of an MCP resource. It returns data itself if they
// contain no credential.
func (r *Redactor) JSON(data []byte) []byte {
	table := r.load()
	if len(table.secrets) == 0 {
		return data
	}
	if bytes.Contains(data, []byte(`"blob"`)) {
		data = rawjson.MapStrings(data, r.redactBase64Text)
	}
	if !slices.ContainsFunc(table.anchors, func(anchor []byte) bool { return bytes.Contains(data, anchor) }) {
		return data
	}
	data = rawjson.MapStrings(data, r.String)
	for _, word := range table.words { // as in {"password":"word"}, where the key is another string
		if redacted := replaceCredentialUses(string(data), word, true); redacted != string(data) {
			data = []byte(redacted)
		}
	}
	return data
}

func (r *Redactor) redactBase64Text(s string) string {
	decoded, err := base64.StdEncoding.DecodeString(s)
	if err != nil || !utf8.Valid(decoded) {
		return s
	}
	if redacted := r.String(string(decoded)); redacted != string(decoded) {
		return base64.StdEncoding.EncodeToString([]byte(redacted))
	}
	return s
}
