package egress

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

// takeDown kills a service, and hides the socket at which its successor would be reached.
func takeDown(t *testing.T, instance *stack.Stack, service, socketPattern string) (restore func()) {
	t.Helper()
	sockets := must(filepath.Glob(instance.RunPath(socketPattern)))
	if len(sockets) != 1 {
		t.Fatalf("%s matches %v", socketPattern, sockets)
	}
	check(t, os.Rename(sockets[0], sockets[0]+".hidden"))
	instance.Kill(t, service)
	return func() { check(t, os.Rename(sockets[0]+".hidden", sockets[0])) }
}

func TestOutages(t *testing.T) {
	t.Parallel()
	vault, s := vaulttest.Start(t), newSite()
	role := vault.NewRole(t, nil)
	instance := stack.Prepare(t, append(append(instanceFlags(), s.routes()...), "--pool-min=-1", "--vault-address="+vault.Address, "--vault-ca="+vault.CAFile)...)
	instance.Env = []string{"GLOVEBOX_VAULT_ROLE_ID=" + role.ID, "GLOVEBOX_VAULT_SECRET_ID=" + role.SecretID}
	check(t, instance.Launch())
	w := settle(t, instance, s)
	w.serveEndless()
	w.store()
	b := w.box(allow(scopeRule))
	works, tell := sh(`code $SHOP`), sh(`get -w '%{http_code}' $SHOP/never`)

	t.Log("egress is killed")
	holder := b.holdOpen("$SHOP")
	instance.Kill(t, "egress")
	holder.says("cut")
	b.want(works, "200 ")

	t.Log("the host agent is killed")
	unused := w.box(allow(scopeRule))
	instance.Kill(t, "hostagent")
	b.want(works, "200 ")
	unused.want(works, "200 ")
	denied(t, b.want(sh(`code https://other.example`), "403 "), "other.example", "")

	t.Log("egress is down")
	restore := takeDown(t, instance, "egress", "egress.sock")
	contains(t, b.want(sh(`curl -s $SHOP/never || echo failed`), "failed\n").Message, "egress is not answering")
	restore()
	b.want(works, "200 ")

	t.Log("the API is down")
	fresh := w.box(allow(scopeRule))
	restore = takeDown(t, instance, "api", "permit*/*")
	contains(t, fresh.run(tell).Stdout, "503", "the API does not answer")
	restore()
	fresh.want(works, "200 ")

	t.Log("the secret store is down")
	fresh = w.box(allow(scopeRule))
	w.store()
	vault.Write(t, "sys/seal", nil)
	contains(t, fresh.run(tell).Stdout, "503", "the credential for scope shop cannot be had", "sealed")
	vault.Unseal(t)
	stack.Eventually(t, func() error {
		if run := fresh.run(works); run.Stdout != "200 " {
			return os.ErrDeadlineExceeded
		}
		return nil
	})

	for _, r := range w.arrived() {
		if r.URL.Path == "/never" || authorization(r) == "" {
			t.Errorf("%s went out during an outage", r.URL)
		}
	}
}
