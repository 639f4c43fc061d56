package github

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// Fingerprints are stored in a marker, the last line of an issue body. The marker is plain text because Enterprise
// Server does not index HTML comments. It is a stored format, so it has a version.
const (
	markerName          = "patchbay-fingerprints"
	markerPrefix        = markerName + " v1: "
	maxFingerprintCount = 200
	maxFingerprintBytes = 64
)

// normalizeFingerprints removes duplicates, and hashes each fingerprint that is too long, contains a secret, or
// has characters that are unsafe in a marker or a search query.
func normalizeFingerprints(fingerprints []string) ([]string, error) {
	if len(fingerprints) > maxFingerprintCount {
		return nil, fmt.Errorf("got %d fingerprints; the limit is %d", len(fingerprints), maxFingerprintCount)
	}
	var normalized []string
	for _, fingerprint := range fingerprints {
		fingerprint = strings.TrimSpace(fingerprint)
		hasUnsafeCharacter := strings.Trim(fingerprint, nameCharacters) != ""
		if len(fingerprint) > maxFingerprintBytes || hasUnsafeCharacter || redact.Text(fingerprint) != fingerprint {
			fingerprint = fmt.Sprintf("%.12x", sha256.Sum256([]byte(fingerprint)))
		}
		if fingerprint != "" && !slices.Contains(normalized, fingerprint) {
			normalized = append(normalized, fingerprint)
		}
	}
	return normalized, nil
}

func formatMarker(fingerprints []string) string {
	if len(fingerprints) == 0 {
		return ""
	}
	return "\n\n" + markerPrefix + strings.Join(fingerprints, " ")
}

// splitMarker returns body without its marker, and the fingerprints in the marker.
func splitMarker(body string) (content string, fingerprints []string) {
	before, remainder, found := strings.Cut(body, markerPrefix)
	markerLine, after, _ := strings.Cut(remainder, "\n")
	if !found || len(markerLine) > (maxFingerprintBytes+1)*maxFingerprintCount {
		return body, nil
	}
	return strings.TrimRight(before+after, "\r\n"), strings.Fields(markerLine)
}

// escapeMarkers prevents text in body, such as a quoted log line, from being parsed as a marker.
func escapeMarkers(body string) string {
	return strings.ReplaceAll(body, markerName, markerName+zeroWidthSpace)
}
