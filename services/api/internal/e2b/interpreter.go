package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	python     = "python"
	javascript = "javascript"
	bash       = "bash"
)

// interpreterRoutes serves visits with what E2B's code interpreter would. Its contexts are kernels.
func (a *Adapter) interpreterRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /execute":               a.execute,
		"POST /contexts":              a.createContext,
		"GET /contexts":               a.listContexts,
		"POST /contexts/{id}/restart": a.restartContext,
		"DELETE /contexts/{id}":       a.removeContext,
		"GET /health":                 interpreterHealth,
		"/":                           unroutedInInterpreter,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				writeError(w, r, a.unlessGone(r.Context(), err))
			}
		})
	}
	return mux
}

func interpreterHealth(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, "OK")
	return nil
}

func unroutedInInterpreter(_ http.ResponseWriter, r *http.Request) error {
	return fault.New(connect.CodeUnimplemented, "Glovebox does not support the code interpreter's %.16s %.200q", r.Method, r.URL.Path)
}

// languageOf reads the names that clients give a language.
func languageOf(name string) (string, error) {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "", python:
		return python, nil
	case "js", javascript:
		return javascript, nil
	case bash:
		return bash, nil
	}
	return "", unsupported(fmt.Sprintf("cells in %.32q", name), "use python, javascript or bash, or run the language's own program as a command")
}

type codeContext struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Cwd      string `json:"cwd"`
}

func contextOf(kernel *v1.Kernel) codeContext {
	return codeContext{kernel.Id, kernel.Language, kernel.Cwd}
}

func (a *Adapter) createContext(w http.ResponseWriter, r *http.Request) error {
	var body codeContext
	if err := readBody(w, r, &body); err != nil {
		return err
	}
	language, err := languageOf(body.Language)
	if err != nil {
		return err
	} else if language == bash {
		return unsupported("a context in bash", "run each cell with the language bash, or use a terminal")
	}
	sandbox := visitOf(r.Context()).Sandbox
	if body.Cwd != "" && !path.IsAbs(body.Cwd) {
		body.Cwd = path.Join(cmp.Or(sandbox.Cwd, home), body.Cwd)
	}
	made, err := a.api.Interpreter.CreateKernel(r.Context(), &v1.CreateKernelRequest{SandboxId: sandbox.Id, Language: language, Cwd: body.Cwd})
	if err == nil {
		writeJSON(w, http.StatusOK, contextOf(made))
	}
	return err
}

// listContexts begins with the default ones, which clients expect whether or not they have been used.
func (a *Adapter) listContexts(w http.ResponseWriter, r *http.Request) error {
	sandbox := visitOf(r.Context()).Sandbox
	kernels, err := a.api.Interpreter.ListKernels(r.Context(), &v1.ListKernelsRequest{SandboxId: sandbox.Id})
	if err != nil {
		return err
	}
	cwd := cmp.Or(sandbox.Cwd, home)
	contexts := []codeContext{{python, python, cwd}, {javascript, javascript, cwd}}
	for _, kernel := range kernels.Items {
		if at := slices.IndexFunc(contexts, func(c codeContext) bool { return c.ID == kernel.Id }); at >= 0 {
			contexts[at] = contextOf(kernel)
		} else {
			contexts = append(contexts, contextOf(kernel))
		}
	}
	writeJSON(w, http.StatusOK, contexts)
	return nil
}

func (a *Adapter) restartContext(w http.ResponseWriter, r *http.Request) error {
	_, err := a.api.Interpreter.RestartKernel(r.Context(), &v1.RestartKernelRequest{SandboxId: visitOf(r.Context()).Sandbox.Id, Id: r.PathValue("id")})
	if err == nil {
		writeJSON(w, http.StatusOK, nil)
	}
	return err
}

func (a *Adapter) removeContext(w http.ResponseWriter, r *http.Request) error {
	_, err := a.api.Interpreter.DeleteKernel(r.Context(), &v1.DeleteKernelRequest{SandboxId: visitOf(r.Context()).Sandbox.Id, Id: r.PathValue("id")})
	if err == nil {
		writeJSON(w, http.StatusOK, nil)
	}
	return err
}
