package cli

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestGetPipeAgeMeasuresOnlyPipes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems may not timestamp pipes")
	}
	before := time.Now()
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	defer out.Close()
	time.Sleep(20 * time.Millisecond)
	if age := getPipeAge(in); age < 20*time.Millisecond || age > time.Since(before)+time.Second {
		t.Errorf("a pipe of 20 ms is %v old", age)
	}
	if age := getPipeAge(strings.NewReader("")); age != 0 {
		t.Errorf("a reader that is not a pipe has the age %v", age)
	}
}
