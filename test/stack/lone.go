package stack

import (
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

// Lone is an instance whose services run each by itself, so that a killed one stays dead until its test starts it.
type Lone struct {
	*Stack
	*Outside
	Services map[string]*Service

	dir string
}

// StartLone starts every service. egressFlags go to egress.
func StartLone(t testing.TB, egressFlags ...string) *Lone {
	t.Helper()
	l := StartHostless(t)
	host := l.startHost(t, l.Instance, HostFlags{Egress: egressFlags})
	l.Services["egress"], l.Services["hostagent"] = host.Egress, host.Agent
	return l
}

// StartHostless starts every service but those of a host, which [Lone.AddHost] adds.
func StartHostless(t testing.TB) *Lone {
	t.Helper()
	l := &Lone{Prepare(t), StartOutside(t), map[string]*Service{}, PublicDir(t)}
	dir, socket := l.dir, l.socket
	serve := func(name, databaseURL string, args ...string) string {
		l.Services[name] = l.Serve(t, append(l.Env, "GLOVEBOX_NATS_URL="+l.NATSURL, "GLOVEBOX_DATABASE_URL="+databaseURL), append([]string{name}, args...)...)
		return l.Services[name].Address
	}
	l.Key = strings.TrimSpace(l.CLI(t, "serve", "new-key").Stdout)
	secretKey := base64.StdEncoding.EncodeToString([]byte((rand.Text() + rand.Text())[:32]))
	l.Env = []string{"GLOVEBOX_OPERATOR_KEY=" + l.Key, "GLOVEBOX_SECRET_KEY=" + secretKey}

	serve("ledger", l.PrepareLedger(t, l.Outside), "--listen", socket("ledger"), "--data", dir+"/ledger")
	serve("scheduler", "", "--listen", socket("scheduler"))
	serve("gate", l.Database(t, "gate"), "--listen", socket("gate"))
	l.URL = "http://" + serve("api", l.Database(t, "api"), "--data", dir+"/api", "--listen", "127.0.0.1:0", "--peer-listen", socket("api"),
		"--scheduler", socket("scheduler"), "--gate", socket("gate"), "--ledger", socket("ledger"))
	l.Client = l.ClientFor(t, l.Key)
	Check(t, l.findPreviews())
	return l
}

func (l *Lone) socket(name string) string { return "unix:" + l.dir + "/" + name + ".sock" }

// PrepareLedger runs `glovebox serve ledger-setup`, and returns the URL for the ledger.
func (s *Stack) PrepareLedger(t testing.TB, outside *Outside) string {
	t.Helper()
	url, ownerURL := outside.LedgerDatabase(t)
	setup := s.Command(t, "serve", "ledger-setup")
	setup.Env = append(setup.Env, "GLOVEBOX_DATABASE_URL="+ownerURL)
	if result := Run(t, setup); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	return url
}

// StartAPI starts the API again after a kill, and points URL and Client at its new port.
func (l *Lone) StartAPI(t testing.TB) {
	t.Helper()
	l.Services["api"].Start(t)
	l.URL = "http://" + l.Services["api"].Address
	l.Client = l.ClientFor(t, l.Key)
}

// AddAPI starts another replica of the API, which hosts do not call.
func (l *Lone) AddAPI(t testing.TB) *Service {
	t.Helper()
	first := l.Services["api"]
	return l.Serve(t, first.env, append(slices.Clone(first.args), "--peer-listen", l.socket("api-"+rand.Text()[:8]))...)
}
