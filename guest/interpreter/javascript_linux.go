package interpreter

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

// node speaks with kernel.cjs, in lines of JSON. That reads descriptor 4, and writes 5.
type node struct {
	life     *life
	requests *os.File
}

// nodeMessage is progress, or a result with the receipt that it wants.
type nodeMessage struct {
	progress
	Receipt string           `json:"receipt"`
	Result  *cellwire.Result `json:"result"`
}

func startJavaScript(l *life, folder string) (link, error) {
	theirRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	messages, theirMessages, err := os.Pipe()
	if err != nil {
		closeAll(theirRequests, requests)
		return nil, err
	}
	context.AfterFunc(l.ctx, func() { closeAll(requests, messages) })
	// The first flag lends Node's own parser. The second lets a busy callback be stopped without Node giving up.
	err = l.spawn([]string{"node", "--expose-internals", "--no-force-async-hooks-checks", path.Join(folder, "kernel.cjs")}, theirRequests, theirMessages)
	if closeAll(theirRequests, theirMessages); errors.Is(err, errNoProgram) {
		return nil, errors.New("the template has no node; use `base`, or install Node.js 18 or later")
	} else if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(messages)
	lines.Buffer(nil, maxMessage)
	if !lines.Scan() { // An empty line says that it is ready.
		return nil, errEnded
	}
	go func() {
		defer l.unlinked()
		for lines.Scan() {
			var m nodeMessage
			switch {
			case json.Unmarshal(lines.Bytes(), &m) != nil: // An interrupt cut it short.
			case m.Receipt != "":
				l.display(m.Result, m.Receipt)
			default:
				l.report(m.progress)
			}
		}
	}()
	return node{l, requests}, nil
}

func (n node) execute(number uint32, code string, env map[string]string) error {
	_, err := n.requests.Write(cellwire.Line(map[string]any{"number": number, "code": code, "env": env}))
	// An interrupt may follow at once, and so also frees a cell that waits behind a busy timer.
	n.life.report(progress{Number: number})
	return err
}

func (n node) interrupt(number uint32) {
	_, _ = n.requests.Write(cellwire.Line(map[string]any{"number": number, "interrupt": true}))
}
