package constrained

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/llm"
)

const (
	// maxListedLinks limits the real links that an objection quotes.
	maxListedLinks  = 10
	emailExpression = `[\w.+-]+@[\w-]+\.[\w.-]*\w`
	linkExpression  = `https?://[\w\-.~:/?#@%&=+]*[\w/]`
)

var (
	linkPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(linkExpression) })
	emailPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(emailExpression) })
	// valuePattern matches what a model is likely to invent: a link, an email address, or three or more digits.
	valuePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(linkExpression + "|" + emailExpression + `|\d{3,}`)
	})
)

// joinSources returns the text of the tools' results, and that text together with the prompts.
func joinSources(req *llm.Request) (results, all string) {
	var resultTexts, promptTexts []string
	for _, message := range req.Messages {
		switch message.Role {
		case llm.RoleTool:
			resultTexts = append(resultTexts, message.Text)
		case llm.RoleUser:
			promptTexts = append(promptTexts, message.Text)
		}
	}
	results = strings.Join(resultTexts, "\n")
	return results, strings.Join(append(promptTexts, req.System, results), "\n")
}

// checkAnswerValues objects to an answer that follows a result, and has a value that is in no result or prompt.
func checkAnswerValues(req *llm.Request, answer string) *objection {
	if last := req.Messages[len(req.Messages)-1]; last.Role != llm.RoleTool || last.NoRetry {
		return nil
	}
	_, sources := joinSources(req)
	sources = strings.ReplaceAll(sources, ",", "") // 1,275 equals 1275
	for _, value := range valuePattern().FindAllString(strings.ReplaceAll(answer, ",", ""), -1) {
		if !strings.Contains(sources, value) {
			return &objection{
				reason: "the model answered with a value that is in no result",
				instruction: value + " is in no result, so do not guess it. Use a tool to find the real value. " +
					"Answer again only if you calculated it from the results.",
			}
		}
	}
	return nil
}

// checkLinks objects to a call with a link that is in no result or prompt.
func checkLinks(req *llm.Request, call llm.Call) *objection {
	results, sources := joinSources(req)
	knownLinks := linkPattern().FindAllString(sources, -1)
	inventedLinks := slices.DeleteFunc(findInStrings(linkPattern(), call.Arguments), func(link string) bool {
		return slices.Contains(knownLinks, link)
	})
	if len(inventedLinks) == 0 {
		return nil
	}
	advice := "Call again without that link, unless you are sure that it exists."
	if links := slices.Compact(linkPattern().FindAllString(results, -1)); links != nil {
		advice = "Call again with the real links:\n" + strings.Join(links[max(0, len(links)-maxListedLinks):], "\n")
	}
	return &objection{
		reason:      "the model wrote a link that is in no result",
		instruction: fmt.Sprintf("The call did not run, because %s is in no result. %s", inventedLinks[0], advice),
	}
}

// checkEmailAddresses objects to a call with an email address that is in no result or prompt.
func checkEmailAddresses(req *llm.Request, call llm.Call) *objection {
	_, sources := joinSources(req)
	for _, address := range findInStrings(emailPattern(), call.Arguments) {
		if !strings.Contains(sources, address) {
			return &objection{
				reason:      "the model wrote an address that is in no result",
				instruction: "The call did not run, because " + address + " is a guess. First look it up with a tool.",
			}
		}
	}
	return nil
}

// findInStrings returns the matches of pattern in the decoded strings of the JSON text arguments.
func findInStrings(pattern *regexp.Regexp, arguments string) (matches []string) {
	rawjson.MapStrings([]byte(arguments), func(value string) string {
		matches = append(matches, pattern.FindAllString(value, -1)...)
		return value
	})
	return matches
}
