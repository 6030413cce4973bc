package mcp

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	listTools  = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	sleepCall  = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"script","arguments":{"code":"progress(0, 1); time.sleep(600)"},"_meta":{"progressToken":1}}}`
	cancelCall = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`
)

// reply is a response whose body is closed with the test.
type reply struct {
	status int
	header http.Header
	*bufio.Reader
}

func (r reply) rest() string {
	text, _ := io.ReadAll(r)
	return string(text)
}

// send makes a request as the agent. headers are pairs of a name and its value.
func (w *world) send(method string, body io.Reader, headers ...string) reply {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), method, w.stack.ToolsURL+"/mcp", body)
	check(w.t, err)
	request.Header = http.Header{
		"Authorization": {"Bearer " + w.agent.GetKey()}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Client{Timeout: stack.Patience}).Do(request)
	check(w.t, err)
	w.t.Cleanup(func() { response.Body.Close() })
	return reply{response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

func (w *world) post(body string, headers ...string) reply {
	w.t.Helper()
	return w.send(http.MethodPost, strings.NewReader(body), headers...)
}

func (w *world) session(headers ...string) string {
	return w.post(initialize, headers...).header.Get("Mcp-Session-Id")
}

func TestWhatMCPRefusesAtTheDoor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session, other := w.session(), "Bearer "+w.key("agent").GetKey()
	for _, c := range []struct {
		headers []string
		status  int
		phrase  string
	}{
		{[]string{"Mcp-Session-Id", session}, http.StatusOK, `"tools":[]`},
		{[]string{"Origin", w.stack.ToolsURL}, http.StatusOK, `"tools":[]`},
		{[]string{"Host", "localhost:1"}, http.StatusOK, `"tools":[]`},
		{[]string{"Mcp-Session-Id", session, "Authorization", ""}, http.StatusUnauthorized, "Bearer"},
		{[]string{"Authorization", "Bearer nonsense"}, http.StatusUnauthorized, "key"},
		{[]string{"Authorization", "Bearer " + w.key("auditor").GetKey()}, http.StatusForbidden, "auditor"},
		{[]string{"Mcp-Session-Id", session, "Authorization", other}, http.StatusNotFound, "session"},
		{[]string{"Mcp-Session-Id", "made.up"}, http.StatusNotFound, "session"},
		{[]string{"Origin", "https://evil.example"}, http.StatusForbidden, "evil.example"},
		{[]string{"Origin", "null"}, http.StatusForbidden, "null"},
		{[]string{"Host", "evil.example", "Origin", "http://evil.example"}, http.StatusForbidden, "Host"},
		{[]string{"Glovebox-Wait", "1h"}, http.StatusBadRequest, "15m"},
		{[]string{"Mcp-Protocol-Version", "1999-01-01"}, http.StatusBadRequest, "version"},
	} {
		got := w.post(listTools, c.headers...)
		stack.Equal(t, "the status with "+c.headers[0], got.status, c.status)
		stack.Contains(t, got.rest(), c.phrase)
	}
	stack.Equal(t, "a GET without a session", w.send(http.MethodGet, nil).status, http.StatusMethodNotAllowed)
	stack.Equal(t, "what is not JSON", w.post("{").status, http.StatusBadRequest)
	stack.Contains(t, w.post("["+strings.Repeat(listTools+",", 16)+listTools+"]").rest(), "16 messages")

	padded := func(size int) string { return listTools + strings.Repeat(" ", size) }
	stack.Equal(t, "a large request", w.post(padded(8<<20)).status, http.StatusRequestEntityTooLarge)
	for size, status := range map[int]int{0: http.StatusOK, 1 << 20: http.StatusOK, 8 << 20: http.StatusRequestEntityTooLarge} {
		stack.Equal(t, "one of unknown length", w.send(http.MethodPost, io.MultiReader(strings.NewReader(padded(size)))).status, status)
	}
}

func TestOnlyItsOwnSessionCancelsACall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	session := w.session()
	running := w.post(sleepCall, "Mcp-Session-Id", session)
	stack.Equal(t, "another session's notice", w.post(cancelCall, "Mcp-Session-Id", w.session()).status, http.StatusAccepted)
	stack.Equal(t, "another key's", w.post(cancelCall, "Mcp-Session-Id", session, "Authorization", "Bearer "+w.adminKey).status, http.StatusNotFound)
	w.awaitRun("running")
	w.post(cancelCall, "Mcp-Session-Id", session)
	stack.Equal(t, "the run's ending", w.awaitRun("finished").Ending, "killed")
	stack.Equal(t, "the canceled call is answered", strings.Contains(running.rest(), `"id":7`), false)
}

func TestARevokedKeysCallsAndStreamsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	session := w.session()
	stream, running := w.send(http.MethodGet, nil, "Mcp-Session-Id", session), w.post(sleepCall, "Mcp-Session-Id", session)
	_, err := w.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: w.agent.Id})
	check(t, err)
	stack.Contains(t, running.rest(), `"error":"denied"`, "revoked")
	_, err = io.Copy(io.Discard, stream)
	check(t, err)
	stack.Equal(t, "the next request", w.post(listTools, "Mcp-Session-Id", session).status, http.StatusUnauthorized)
	_, err = w.Keys.StopKey(t.Context(), &v1.StopKeyRequest{Id: w.agent.Id}) // A revoked key's sandboxes live on.
	check(t, err)
}

func TestAStreamTellsOfTheChangeThatItsSessionMissed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session := w.session()
	stack.ApprovePack(t, w.admin, "python.run", nil)
	event, err := w.send(http.MethodGet, nil, "Mcp-Session-Id", session).ReadString('}')
	check(t, err)
	stack.Contains(t, event, "notifications/tools/list_changed", "id: ")
}

func TestAKeyHasOnlySoManyStreams(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session := w.session()
	for range 128 {
		stack.Equal(t, "a stream", w.send(http.MethodGet, nil, "Mcp-Session-Id", session).status, http.StatusOK)
	}
	stack.Contains(t, w.send(http.MethodGet, nil, "Mcp-Session-Id", session).rest(), "128 streams")
	stack.Equal(t, "a request beside them", w.post(listTools).status, http.StatusOK)
}

func TestAHeaderNamesTheTask(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "script")
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"script","arguments":{"code":"result = {'number': 2**63 + 1}"}}}`
	for _, task := range []string{"one", "two", "one"} {
		stack.Contains(t, w.post(call, "Glovebox-Task", task).rest(), `"structuredContent":{"number":9223372036854775809}`)
	}
	stack.Contains(t, w.post(call, "Glovebox-Task", strings.Repeat("n", 201)).rest(), "invalid_arguments", "200 characters")
	runs := stack.All(t, w.ListRuns(t.Context(), glovebox.RunFilter{}))
	if len(runs) != 3 || runs[0].TaskId != runs[2].TaskId || runs[0].TaskId == runs[1].TaskId {
		t.Errorf("the runs are %v", runs)
	}
}
