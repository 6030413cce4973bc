package simulator

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// share is a value that makes up so many of each hundred.
type share[T any] struct {
	percent int
	value   T
}

func nth[T any](shares []share[T], n int) T {
	for _, s := range shares {
		if n -= s.percent; n < 0 {
			return s.value
		}
	}
	panic("the shares come to less than a hundred")
}

func draw[T any](random *rand.Rand, shares []share[T]) T { return nth(shares, random.IntN(100)) }

type model struct {
	tenancy                  string
	cpus, memoryGiB, diskGiB uint32
	isolations, templates    []string
}

var (
	allIsolations = []string{"gvisor", "microvm", "process"}
	allTemplates  = []string{"base", "browser", "data"}

	models = []share[model]{
		{40, model{fleet.TenancyShared, 96, 256, 1800, allIsolations, allTemplates}},
		{10, model{fleet.TenancyAny, 96, 256, 1800, allIsolations, allTemplates[:2]}},
		{5, model{fleet.TenancyDrain, 64, 256, 900, allIsolations, allTemplates}},
		{26, model{fleet.TenancyShared, 48, 192, 400, []string{"gvisor", "process"}, allTemplates}},
		{15, model{fleet.TenancyShared, 32, 128, 0, []string{"gvisor", "process"}, allTemplates[:1]}},
		{4, model{fleet.TenancyDedicated, 48, 192, 900, allIsolations, allTemplates}},
	}

	isolations = []share[string]{{50, "gvisor"}, {30, "microvm"}, {20, "process"}}
	// A tenant's own template has no name here, since any host fetches it.
	templates = []share[string]{{65, "base"}, {10, "browser"}, {10, "data"}, {15, ""}}
	memories  = []share[uint32]{{2, 256}, {35, 512}, {25, 1024}, {20, 2048}, {2, 3000}, {10, 4096}, {5, 8192}, {1, 16384}}
	disks     = []share[uint32]{{85, 0}, {8, 1024}, {5, 10_000}, {2, 51_200}}
)

// For each hundred hosts. Strict tenants ask for no more than strictMemory at a time, and each fills most of two hosts.
const (
	tenants        = 20
	strictTenants  = 2
	strictPerMille = 38
	strictMemory   = 4096
	// resumePercent start from a snapshot, and so need its format and its template's digest.
	resumePercent      = 5
	impossiblePerMille = 30
	cordonedPercent    = 2
)

// digestOf is that of one of three machine images. One host in twenty has built its own templates.
func digestOf(template string, host int) string {
	build := host % 3
	if host%20 == 0 {
		build = 3 + host
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, template, build)))
}

func formatOf(isolation string) string { return isolation + " 1 amd64" }

func (m model) runtimes() (all []*gloveboxv1.Runtime) {
	for _, isolation := range allIsolations {
		runtime := &gloveboxv1.Runtime{Isolation: isolation, Unavailable: "the processor has no hardware virtualization"}
		if slices.Contains(m.isolations, isolation) {
			runtime = &gloveboxv1.Runtime{
				Isolation: isolation, Program: isolation + " 1.0.0", SnapshotFormat: formatOf(isolation),
				Preserves: []string{"files", "memory"}, Differences: []string{"landlock", "memory-limit", "syscall-errors"},
			}
		}
		all = append(all, runtime)
	}
	return all
}

// presets are as many and as large as those of a host without mirrors.
func presets() (all []*egressv1.Preset) {
	for i, name := range []string{"apt", "npm", "pip", "go", "git"} {
		preset := &egressv1.Preset{Name: name, Env: map[string]string{}}
		for origin := range []int{2, 1, 2, 2, 8}[i] {
			preset.Origins = append(preset.Origins, &egressv1.PresetOrigin{
				Host: fmt.Sprintf("%s-%d.mirror.example", name, origin), Port: 443, Methods: []string{"GET", "HEAD"}, Paths: []string{"/**/info/refs"},
			})
		}
		preset.Env["INDEX_URL"] = "https://" + preset.Origins[0].Host + "/simple"
		all = append(all, preset)
	}
	return all
}
