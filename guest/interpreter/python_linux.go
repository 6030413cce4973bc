package interpreter

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

const (
	// delimiter parts a Jupyter message from its routing.
	delimiter = "<IDS|MSG>"
	// lookEvery paces the wait for a kernel's sockets.
	lookEvery = 10 * time.Millisecond
)

// jupyter is a client of ipykernel, by the Jupyter messaging protocol. Messages are not
// signed, since the sockets are in a private folder, and have no name once they are connected.
type jupyter struct {
	life         *life
	shell, iopub *zmtp
}

type jupyterHeader struct {
	ID      string `json:"msg_id"`
	Type    string `json:"msg_type"`
	Session string `json:"session"`
	Version string `json:"version"`
}

// jupyterMessage has no content if that was too large.
type jupyterMessage struct {
	header, parent jupyterHeader
	content        []byte
}

func startPython(l *life, folder string) (link, error) {
	sockets, settings := path.Join(folder, "socket"), path.Join(folder, "connection.json")
	err := os.WriteFile(settings, cellwire.Line(map[string]any{
		"transport": "ipc", "ip": sockets, "key": "", "shell_port": 1, "iopub_port": 2, "stdin_port": 3, "control_port": 4, "hb_port": 5,
	}), 0o600)
	if err != nil {
		return nil, err
	}
	if err = l.spawn([]string{"python3", path.Join(folder, "glovebox_kernel.py"), settings}); errors.Is(err, errNoProgram) {
		return nil, errors.New("the template has no python3; use `base`, or install Python and ipykernel")
	} else if err != nil {
		return nil, err
	}
	j := &jupyter{life: l}
	if j.shell, err = j.dial(sockets+"-1", "DEALER"); err != nil {
		return nil, err
	}
	if j.iopub, err = j.dial(sockets+"-2", "SUB"); err != nil {
		return nil, err
	}
	return j, j.subscribe()
}

func (j *jupyter) dial(socket, socketType string) (*zmtp, error) {
	for {
		if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket}); err == nil {
			context.AfterFunc(j.life.ctx, func() { _ = conn.Close() })
			return greet(conn, socketType)
		}
		select {
		case <-j.life.process.exited:
			return nil, errEnded
		case <-time.After(lookEvery):
		}
	}
}

// subscribe returns once the kernel both answers and is heard. What it publishes is lost until a subscription has reached it.
func (j *jupyter) subscribe() error {
	if err := j.iopub.send([]byte{1}); err != nil {
		return err
	}
	heard := make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	go j.each(j.iopub, func(m jupyterMessage) {
		hear()
		j.published(m)
	})
	for {
		if err := j.request("hello", "kernel_info_request", struct{}{}, struct{}{}); err != nil {
			return err
		}
		if _, err := j.shell.receive(); err != nil {
			return err
		}
		select {
		case <-heard:
			go j.each(j.shell, j.answered)
			return nil
		case <-time.After(lookEvery):
		}
	}
}

func (j *jupyter) request(id, kind string, metadata, content any) error {
	header := jupyterHeader{ID: id, Type: kind, Session: "glovebox", Version: "5.3"}
	return j.shell.send([]byte(delimiter), nil, cellwire.Line(header), []byte("{}"), cellwire.Line(metadata), cellwire.Line(content))
}

func (j *jupyter) execute(number uint32, code string, env map[string]string) error {
	return j.request(strconv.FormatUint(uint64(number), 10), "execute_request", map[string]any{"number": number, "env": env},
		map[string]any{"code": code, "silent": false, "store_history": true, "allow_stdin": false, "stop_on_error": false})
}

func (*jupyter) interrupt(uint32) {}

// each handles a socket's messages until it closes. A kernel without its sockets is of no use.
func (j *jupyter) each(from *zmtp, handle func(jupyterMessage)) {
	for {
		frames, err := from.receive()
		if err != nil {
			j.life.unlinked()
			return
		}
		// After the delimiter come a signature, the header, the parent's, metadata and the content.
		at := slices.IndexFunc(frames, func(frame []byte) bool { return bytes.Equal(frame, []byte(delimiter)) })
		var m jupyterMessage
		if at >= 0 && len(frames) > at+5 && json.Unmarshal(frames[at+2], &m.header) == nil && json.Unmarshal(frames[at+3], &m.parent) == nil {
			m.content = frames[at+5]
			handle(m)
		}
	}
}

// number is that of the cell which a message is about.
func (m jupyterMessage) number() uint32 {
	number, _ := strconv.ParseUint(m.parent.ID, 10, 32)
	return uint32(number)
}

func (j *jupyter) published(m jupyterMessage) {
	switch m.header.Type {
	case "execute_input":
		j.life.report(progress{Number: m.number()})
	case "execute_result", "display_data", "update_display_data":
		var content struct{ Data map[string]string }
		var result *cellwire.Result
		if json.Unmarshal(m.content, &content) == nil {
			result = &cellwire.Result{Main: m.header.Type == "execute_result", Forms: content.Data}
		}
		j.life.display(result, m.header.ID)
	}
}

func (j *jupyter) answered(m jupyterMessage) {
	if m.header.Type != "execute_reply" {
		return
	}
	reply := struct {
		Status, Ename, Evalue string
		Traceback             []string
	}{Ename: "Error"}
	p := progress{Number: m.number(), Ended: true}
	if err := json.Unmarshal(m.content, &reply); err != nil || reply.Status != "ok" {
		p.Error = &cellwire.Error{Name: reply.Ename, Message: reply.Evalue, Traceback: strings.Join(reply.Traceback, "\n")}
	}
	j.life.report(p)
}
