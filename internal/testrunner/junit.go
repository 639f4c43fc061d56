package testrunner

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Seconds   string        `xml:"time,attr"`
	Failure   *junitMessage `xml:"failure"`
	Skipped   *junitMessage `xml:"skipped"`
	Stderr    string        `xml:"system-err,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) addCase(testCase junitCase) {
	c.Tests++
	if testCase.Failure != nil {
		c.Failures++
	} else if testCase.Skipped != nil {
		c.Skipped++
	}
}

// EncodeJUnit returns results as JUnit XML. formatFailure returns the full text for a result that failed.
func EncodeJUnit(results []Result, formatFailure func(Result) string) ([]byte, error) {
	var report junitReport
	suitesByName := map[string]*junitSuite{}
	for _, result := range results {
		testCase := junitCase{
			Name: result.Name, ClassName: result.Suite, Seconds: fmt.Sprintf("%.3f", result.DurationMS/1000),
			Stderr: strings.Join(result.Stderr, "\n"),
		}
		if result.Verdict == Skipped {
			testCase.Skipped = &junitMessage{Message: result.Detail}
		} else if result.Verdict != Passed {
			testCase.Failure = &junitMessage{Message: result.Failures[0].Message, Text: formatFailure(result)}
		}
		suite := suitesByName[result.Suite]
		if suite == nil {
			suite = &junitSuite{Name: result.Suite}
			suitesByName[result.Suite] = suite
			report.Suites = append(report.Suites, suite)
		}
		suite.Cases = append(suite.Cases, testCase)
		suite.addCase(testCase)
		report.addCase(testCase)
	}
	data, err := xml.MarshalIndent(report, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}
