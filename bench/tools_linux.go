package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

var toolsIsolation = flag.String("isolation", "gvisor", "the isolation of the runs in the benchmark tools")

// toolsBench times python.run over MCP against the same command through the sandbox API.
func toolsBench(ctx context.Context) error {
	return withIsolation(*toolsIsolation, func(g isolated) error {
		key, keyErr := g.Client.CreateKey(ctx, &gloveboxv1.CreateKeyRequest{Role: "agent"})
		_, packErr := g.Tools.Packs.ApprovePack(ctx, &toolsv1.ApprovePackRequest{Name: "python.run", Terms: &toolsv1.Terms{Isolation: g.isolation}})
		if err := errors.Join(keyErr, packErr, g.describe(ctx)); err != nil {
			return err
		}
		direct := g.fresh("sandbox API", `["python3", "-c", "print(6*7)"]`)
		overMCP := contender{"python.run over MCP", func(ctx context.Context) error { return g.callPython(ctx, key.GetKey()) }}
		rest, rounds := g.rest(ctx, 0), scaled(151, 101)
		if g.isolation == "process" {
			rest, rounds = settle, *samples
		}
		timings, err := timeInTurn(ctx, rounds, rest, direct, overMCP)
		if err != nil {
			return err
		}
		fmt.Printf("pool misses through the sandbox API: %d of %d\n", g.misses.Load(), g.runs.Load()/2)
		atMost("python.run over MCP over the same run", timings[overMCP.name].median()/timings[direct.name].median(), 1.2)
		return nil
	})
}

// callPython makes one authenticated tools/call, with the same plain HTTP client as [instance.run].
func (g *instance) callPython(ctx context.Context, key string) error {
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "python_run", "arguments": {"code": "print(6*7)"}}}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.ToolsURL+"/mcp", strings.NewReader(call))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2025-11-25"},
	}
	response, err := g.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || !bytes.Contains(body, []byte(`"stdout":"42\n"`)) {
		return errors.Join(fmt.Errorf("the call failed: %s", body), err)
	}
	g.runs.Add(1)
	return nil
}
