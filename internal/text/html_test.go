package text_test

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/text"
)

func TestSummarizeHTMLReplacesOnlyPages(t *testing.T) {
	for body, expected := range map[string]string{
		"<html>\r\n<head><title>502 Bad\nGateway</title>": "an HTML page: 502 Bad Gateway",
		"\n<!DOCTYPE html><h1 class=a>A &amp; B</h1>":     "an HTML page: A & B",
		"<html>":               "an HTML page",
		"expected <html> here": "expected <html> here",
	} {
		if actual := text.SummarizeHTML(body); actual != expected {
			t.Errorf("%q: got %q, expected %q", body, actual, expected)
		}
	}
}
