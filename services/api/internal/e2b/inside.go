package e2b

import (
	"net/http"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// envdRoutes serves visits with what E2B's in-sandbox daemon would: commands, terminals and files.
func (a *Adapter) envdRoutes() http.Handler {
	mux := rpcMux{a, http.NewServeMux()}
	folders := &topFolders{api: a.api}
	processes{a.api}.route(mux)
	filesystem{a.api, folders}.route(mux)
	newWatchers(a).route(mux)
	files := transfers{a.api, folders}
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /files":   files.download,
		"POST /files":  files.upload,
		"GET /envs":    a.environment,
		"GET /metrics": a.latestUse,
		"/":            unroutedInside,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				refuse(w, r, a.unlessGone(r.Context(), err))
			}
		})
	}
	return mux
}

func unroutedInside(_ http.ResponseWriter, r *http.Request) error {
	if r.URL.Path == "/files/compose" {
		return unsupported("composing a file from others", "upload it whole, or join the parts with `cat`")
	}
	return fault.New(connect.CodeUnimplemented, "Glovebox does not support E2B's %.16s %.200q in a sandbox", r.Method, r.URL.Path)
}

// environment answers with the variables that a command gets. Only the sandbox knows their values.
func (a *Adapter) environment(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	run, err := a.api.Runs.CreateRun(ctx, &v1.CreateRunRequest{SandboxId: visitOf(ctx).Sandbox.Id, Command: []string{"env", "-0"}, User: string(plainUser)})
	switch {
	case err != nil:
		return err
	case run.Withheld:
		return errWithheld(run)
	case run.ExitCode != 0 || run.Truncated:
		return fault.Precondition("`env -0` failed in the sandbox with %d: %.200s", run.ExitCode, run.Message+run.Stderr)
	}
	variables := map[string]string{}
	for variable := range strings.SplitSeq(run.Stdout, "\x00") {
		if name, value, ok := strings.Cut(variable, "="); ok {
			variables[name] = value
		}
	}
	writeJSON(w, http.StatusOK, variables)
	return nil
}

// latestUse answers with the newest sample, under other names than the control plane's.
func (a *Adapter) latestUse(w http.ResponseWriter, r *http.Request) error {
	metrics, err := a.measure(r.Context(), visitOf(r.Context()).Sandbox, 0, 1<<62)
	if err != nil {
		return err
	}
	if len(metrics) == 0 {
		return fault.Unavailable("the sandbox has not been measured yet; try again in a few seconds")
	}
	m := metrics[len(metrics)-1]
	writeJSON(w, http.StatusOK, map[string]any{
		"ts": m.TimestampUnix, "cpu_count": m.CPUCount, "cpu_used_pct": m.CPUUsedPct,
		"mem_total": m.MemTotal, "mem_used": m.MemUsed, "mem_cache": m.MemCache, "mem_total_mib": m.MemTotal >> 20, "mem_used_mib": m.MemUsed >> 20,
		"disk_total": m.DiskTotal, "disk_used": m.DiskUsed,
	})
	return nil
}
