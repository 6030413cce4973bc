package seccomp

import "testing"

func TestProgramsAreShort(t *testing.T) {
	for goarch := range architectures() {
		for _, profile := range Profiles() {
			code, err := compileCommand(goarch, profile, nil)
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("%s %s: %d instructions", goarch, profile, len(code)/8)
			if len(code)/8 > 160 {
				t.Error("want at most 160")
			}
		}
	}
}
