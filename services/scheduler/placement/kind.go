package placement

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// kind is what hosts that were set up alike have in common. It never changes, so they share one.
type kind struct {
	// key is equal for equal kinds.
	key        string
	tenancy    string
	cpus       uint32
	isolations []string
	runtimes   []runtime
	templates  []string
}

type runtime struct {
	isolation, unavailable, snapshotFormat string
	emulated                               bool
}

func runtimeOf(r *gloveboxv1.Runtime) runtime {
	return runtime{r.GetIsolation(), r.GetUnavailable(), r.GetSnapshotFormat(), r.GetEmulated()}
}

// A host agent that knows nothing of dedication is shared only.
func tenancyOf(host *gloveboxv1.Host) string {
	return cmp.Or(host.GetDedication().GetTenancy(), fleet.TenancyShared)
}

func kindOf(host *gloveboxv1.Host) *kind {
	k := &kind{tenancy: tenancyOf(host), cpus: host.GetCpus(), isolations: slices.Clone(host.GetIsolations())}
	for _, r := range host.GetRuntimes() {
		k.runtimes = append(k.runtimes, runtimeOf(r))
	}
	for _, template := range host.GetTemplates() {
		k.templates = append(k.templates, template.GetName())
	}
	k.key = fmt.Sprintf("%#v", *k)
	return k
}

func (k *kind) describes(host *gloveboxv1.Host) bool {
	return k != nil && k.tenancy == tenancyOf(host) && k.cpus == host.GetCpus() && slices.Equal(k.isolations, host.GetIsolations()) &&
		slices.EqualFunc(k.runtimes, host.GetRuntimes(), func(have runtime, r *gloveboxv1.Runtime) bool { return have == runtimeOf(r) }) &&
		slices.EqualFunc(k.templates, host.GetTemplates(), func(name string, t *gloveboxv1.Template) bool { return name == t.GetName() })
}

// runtime is what the hosts say of the request's isolation.
func (k *kind) runtime(r *Request) runtime {
	for i := range k.runtimes {
		if k.runtimes[i].isolation == r.GetIsolation() {
			return k.runtimes[i]
		}
	}
	return runtime{}
}
