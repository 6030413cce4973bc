package seccomp

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// x/sys generates its numbers from the kernel's headers, apart from the library that ours come from.
func TestNumbersMatchASecondSource(t *testing.T) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, goarch := range goarches {
		source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "zsysnum_linux_"+goarch+".go"))
		if err != nil {
			t.Fatal(err)
		}
		theirs := map[string]string{}
		for _, match := range regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(source), -1) {
			theirs[strings.ToLower(match[1])] = match[2]
		}
		delete(theirs, "arch_specific_syscall")
		for name, number := range architectures()[goarch].numbers {
			if theirs[name] != strconv.Itoa(number) {
				t.Errorf("%s: %s is %d here and %q in x/sys", goarch, name, number, theirs[name])
			}
			delete(theirs, name)
		}
		if len(theirs) > 0 {
			t.Errorf("%s: add these to arch.go and decide on them in tables/: %v", goarch, theirs)
		}
	}
}
