package telemetry

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (w *world) readinessNamesWhatIsSilent(t *testing.T) {
	public := func(url string) func() string {
		return func() string { return send(t, http.DefaultClient, http.MethodGet, url+"/readyz", "") }
	}
	pause := func(service string) (resume func()) {
		pid := w.PID(t, service)
		check(t, syscall.Kill(pid, syscall.SIGSTOP))
		return func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	}
	await(t, public(w.ToolsURL), "200 ready")
	w.metrics.await(t, "/readyz", "200 ready")

	func() {
		defer pause("ledger")()
		_, err := w.admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}})
		check(t, err)
		await(t, public(w.URL), "200 ready, without ledger")
		defer pause("scheduler")()
		await(t, public(w.URL), "200 ready, without scheduler, ledger")
		w.metrics.await(t, "/metrics", `glovebox_ready{service="api"} 1`, `glovebox_ready{service="up"} 0`, `glovebox_dependency_up{dependency="scheduler",service="up"} 0`,
			`glovebox_outbox_events{service="api",waits_for="ledger"} [1-9]\d*`, `glovebox_outbox_age_seconds{service="api",waits_for="ledger"} [1-9].*`,
			`glovebox_spool_bytes{service="hostagent"} [1-9].*`)
		w.metrics.await(t, "/readyz", "503 not ready: scheduler, ledger")
		w.metrics.await(t, "/healthz", "200 ok")
	}()
	w.metrics.await(t, "/readyz", "200 ready")
}

func TestAServiceByItselfNamesItsDatabaseAndNATS(t *testing.T) {
	t.Parallel()
	outside, metrics := stack.StartOutside(t), newPort(t)
	url := outside.Database(t, "gate")
	stack.Prepare(t).Serve(t, []string{"GLOVEBOX_NATS_URL=" + outside.NATSURL, "GLOVEBOX_DATABASE_URL=" + url},
		"gate", "--listen=unix:"+stack.PublicDir(t)+"/gate.sock", metrics.flag())
	metrics.await(t, "/readyz", "200 ready")
	stack.Contains(t, metrics.get(t, "/debug/pprof/"), "404 ")

	owner, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer owner.Close(t.Context())
	execute := func(sql string) {
		_, err := owner.Exec(t.Context(), sql)
		check(t, err)
	}
	outside.KillNATS(t)
	execute(`ALTER DATABASE gate CONNECTION LIMIT 0`)
	await(t, func() string {
		execute(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user AND pid <> pg_backend_pid()`)
		return metrics.get(t, "/readyz")
	}, "503 not ready: database, nats")
	metrics.await(t, "/healthz", "200 ok")
	metrics.await(t, "/metrics", `glovebox_dependency_up{dependency="database",service="gate"} 0`)

	execute(`ALTER DATABASE gate CONNECTION LIMIT -1`)
	outside.StartNATS(t)
	metrics.await(t, "/readyz", "200 ready")
	metrics.await(t, "/metrics", `glovebox_nats_reconnects_total{service="gate"} [1-9]`)
}
