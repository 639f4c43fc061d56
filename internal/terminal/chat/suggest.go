package chat

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/appdir"
	"github.com/patchbay-mcp/patchbay/internal/terminal/screen"
)

// completionCache caches the servers' prompts and resources. They are listed only when a suggestion needs them, because
// listing starts lazy servers.
type completionCache struct {
	hub     *hub.Hub
	refresh chan struct{}
	isFresh atomic.Bool

	mu                 sync.Mutex
	prompts, resources []hub.Item
}

// getItems returns the cached items without blocking, and triggers a refresh if they are stale.
func (cache *completionCache) getItems() (prompts, resources []hub.Item) {
	if !cache.isFresh.Swap(true) {
		select {
		case cache.refresh <- struct{}{}:
		default:
		}
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	return cache.prompts, cache.resources
}

func (cache *completionCache) startRefreshing(ctx context.Context, onChange func()) (stop func()) {
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-cache.refresh:
			}
			// A server that fails contributes no suggestions.
			prompts, _ := cache.hub.Prompts(ctx)
			resources, _ := cache.hub.Resources(ctx)
			templates, _ := cache.hub.Templates(ctx)
			cache.mu.Lock()
			cache.prompts, cache.resources = prompts, slices.Concat(resources, templates)
			cache.mu.Unlock()
			onChange()
		}
	}()
	return cache.hub.Watch(func(event hub.Event) {
		if event.Kind == hub.EventPrompts || event.Kind == hub.EventResources {
			cache.isFresh.Store(false)
		}
	})
}

func (c *chat) suggestCompletions(before string) []screen.Suggestion {
	var suggestions []screen.Suggestion
	word := before[strings.LastIndexAny(before, " \n")+1:]
	switch atIndex := strings.LastIndexByte(word, '@'); {
	case before == "/model "+word:
		for _, name := range c.Models {
			suggestions = append(suggestions, screen.Suggestion{Text: name})
		}
	case before == word && strings.HasPrefix(word, "/"):
		suggestions = c.suggestCommands()
	case atIndex >= 0 && len(parseMentions(word[:atIndex+1]+"x")) > len(parseMentions(word[:atIndex])):
		word = word[atIndex:]
		suggestions = slices.Concat(c.suggestResources(), suggestFiles(word[1:]))
	}
	return filterSuggestions(suggestions, word)
}

// filterSuggestions returns the suggestions that start with word, followed by those that contain it.
func filterSuggestions(candidates []screen.Suggestion, word string) []screen.Suggestion {
	var prefixMatches, substringMatches []screen.Suggestion
	lowercase := strings.ToLower(word)
	for _, s := range candidates {
		s.Word = word
		switch candidate := strings.ToLower(s.Text); {
		case s.Text == word:
		case strings.HasPrefix(candidate, lowercase):
			prefixMatches = append(prefixMatches, s)
		case strings.Contains(candidate, lowercase[min(1, len(lowercase)):]) && strings.ContainsAny(word[:1], "/@"):
			substringMatches = append(substringMatches, s)
		}
	}
	return append(prefixMatches, substringMatches...)
}

func (c *chat) suggestCommands() []screen.Suggestion {
	var suggestions []screen.Suggestion
	for _, cmd := range listCommands() {
		suggestions = append(suggestions, screen.Suggestion{Text: "/" + cmd.name + " ", Note: cmd.help})
	}
	prompts, _ := c.completions.getItems()
	for _, prompt := range prompts {
		suggestions = append(suggestions, screen.Suggestion{Text: "/" + formatCommandName(prompt) + " ",
			Note: prompt.Description})
	}
	return suggestions
}

func (c *chat) suggestResources() []screen.Suggestion {
	var suggestions []screen.Suggestion
	_, resources := c.completions.getItems()
	for _, resource := range resources {
		if prefix, _, isTemplate := strings.Cut(resource.URI, "{"); isTemplate {
			suggestions = append(suggestions, screen.Suggestion{Text: "@" + resource.Server + ":" + prefix,
				Note: resource.URI})
		} else {
			suggestions = append(suggestions,
				screen.Suggestion{Text: formatMention(resource.Server+":"+resource.URI) + " ", Note: resource.Name})
		}
	}
	return suggestions
}

func suggestFiles(inputText string) []screen.Suggestion {
	directory, prefix := path.Split(inputText)
	entries, _ := os.ReadDir(appdir.ExpandHome(directory + ".")) // a missing directory yields no suggestions
	var suggestions []screen.Suggestion
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(prefix, ".") {
			continue
		}
		completed := formatMention(directory + formatEntryName(entry))
		if !entry.IsDir() {
			completed += " "
		}
		suggestions = append(suggestions, screen.Suggestion{Text: completed})
	}
	return suggestions
}

func formatMention(name string) string {
	if !slices.Equal(parseMentions("@"+name), []string{name}) {
		return `@"` + name + `"`
	}
	return "@" + name
}
