package database_test

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// stalled passes nothing on while its lock is held, like a server that is paused.
type stalled struct {
	io.Writer
	mu *sync.RWMutex
}

func (s stalled) Write(p []byte) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.Writer.Write(p)
}

func TestOnlyASilentServerFailsAStatement(t *testing.T) {
	url := stack.StartOutside(t).Database(t, "test")
	config, err := pgx.ParseConfig(url)
	stack.Check(t, err)
	const socket = ".s.PGSQL.5432"
	front := stack.PublicDir(t)
	listener, err := net.Listen("unix", filepath.Join(front, socket))
	stack.Check(t, err)
	defer listener.Close()
	var stall sync.RWMutex
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("unix", filepath.Join(config.Host, socket))
			if err != nil {
				return
			}
			for to, from := range map[net.Conn]net.Conn{client: server, server: client} {
				go func() {
					defer to.Close()
					_, _ = io.Copy(stalled{to, &stall}, from)
				}()
			}
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), 2*stack.Patience)
	defer cancel()
	direct, err := database.Connect(ctx, url)
	stack.Check(t, err)
	defer direct.Close()
	pool, err := database.Connect(ctx, "host="+front+" user="+config.User+" password="+config.Password+" dbname="+config.Database)
	stack.Check(t, err)
	defer pool.Close()

	slow := make(chan error, 1)
	go func() {
		_, err := direct.Exec(ctx, "SELECT pg_sleep(9)")
		slow <- err
	}()
	stall.Lock()
	for range 2 {
		if _, err := pool.Exec(ctx, "SELECT 1"); err == nil || ctx.Err() != nil {
			t.Errorf("a statement at a silent server: %v", err)
		}
	}
	stall.Unlock()
	stack.Eventually(t, func() error { return pool.Ping(ctx) })
	stack.Check(t, <-slow)
}
