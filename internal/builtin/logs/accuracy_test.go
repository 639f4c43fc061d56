package logs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/logparse/entry"
	"github.com/patchbay-mcp/patchbay/internal/logparse/format"
	"github.com/patchbay-mcp/patchbay/internal/logparse/severity"
	"github.com/patchbay-mcp/patchbay/internal/testutil"
)

// A labelledLog has a level label and an event ID for each line.
type labelledLog struct {
	name, text     string
	levels, events []string
}

func loadLabelledLogs(t *testing.T) (logs []labelledLog) {
	t.Helper()
	paths, _ := filepath.Glob(testutil.SharedPath(t, "data", "logs", "*.log"))
	if len(paths) == 0 {
		t.Fatal("no labelled logs")
	}
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, path := range paths {
		log := labelledLog{name: filepath.Base(path), text: read(path)}
		for row := range strings.Lines(read(strings.TrimSuffix(path, "log") + "labels.tsv")) {
			fields := strings.Split(strings.TrimSpace(row), "\t")
			log.levels, log.events = append(log.levels, fields[1]), append(log.events, fields[2])
		}
		logs = append(logs, log)
	}
	return logs
}

// A group is correct if its first line, last line and count equal those of a labelled event.
func TestGroupingAccuracyOnLabelledLogs(t *testing.T) {
	logs, sum := loadLabelledLogs(t), 0.0
	for _, log := range logs {
		type extent struct{ first, last, count int }
		events := map[string]extent{}
		for i, id := range log.events {
			e := events[id]
			if e.count == 0 {
				e.first = i + 1
			}
			events[id] = extent{e.first, i + 1, e.count + 1}
		}
		correctCount := 0
		for _, g := range summarizeLogs(t, serveLog(t, log.text), args{"level": "all", "limit": 5000}).Groups {
			id := log.events[g.First.Line-1]
			if events[id] == (extent{g.First.Line, g.Last.Line, g.Count}) {
				correctCount += g.Count
			} else {
				t.Logf("%s: %d of %s's %d: %.220s", log.name, g.Count, id, events[id].count, g.Template)
			}
		}
		t.Logf("%s: accuracy %.3f", log.name, float64(correctCount)/float64(len(log.events)))
		sum += float64(correctCount) / float64(len(log.events))
	}
	mean := sum / float64(len(logs))
	t.Logf("mean accuracy %.3f", mean)
	if mean < 0.98 {
		t.Error("expected at least 0.98")
	}
}

func TestLevelsMatchLabels(t *testing.T) {
	for _, log := range loadLabelledLogs(t) {
		matchCount, mismatchCount := 0, 0
		new(entry.Reader).Each([]byte(log.text), format.Detect([]byte(log.text)), severity.None, func(e *entry.Entry) {
			if label := log.levels[e.Line]; label == "" || severity.Parse([]byte(label)) == e.Level {
				matchCount++
				return
			}
			mismatchCount++
			if mismatchCount < 5 {
				t.Logf("%s:%d is %v, labelled %s", log.name, e.Line+1, e.Level, log.levels[e.Line])
			}
		})
		t.Logf("%s: %d of %d agree", log.name, matchCount, len(log.levels))
		if matchCount*100 < len(log.levels)*99 {
			t.Error("expected at least 99% agreement")
		}
	}
}
