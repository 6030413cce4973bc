// Command client is a Go program that knows nothing of egress. It speaks the protocol that its argument names.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"

	"connectrpc.com/connect"
	"golang.org/x/net/websocket"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type text = wrapperspb.StringValue

func main() {
	map[string]func(url string){"get": get, "grpc": grpc, "websocket": socket, "duplex": duplex}[os.Args[1]](os.Args[2])
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func get(url string) {
	reply := must(http.Get(url))
	defer reply.Body.Close()
	fmt.Print(reply.Proto, " ", string(must(io.ReadAll(reply.Body))))
}

// http2Client speaks HTTP/2 also without TLS.
func http2Client() *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Client{Transport: &http.Transport{Protocols: &protocols}}
}

func grpc(url string) {
	ctx, client := context.Background(), http2Client()
	unary := connect.NewClient[text, text](client, url+"/shop.Till/Shout", connect.WithGRPC())
	reply := must(unary.CallUnary(ctx, connect.NewRequest(wrapperspb.String("one"))))
	fmt.Println(reply.Msg.Value, reply.Trailer().Get("Receipt"))
	_, err := unary.CallUnary(ctx, connect.NewRequest(wrapperspb.String("")))
	fmt.Println(err)

	stream := connect.NewClient[text, text](client, url+"/shop.Till/Chat", connect.WithGRPC()).CallBidiStream(ctx)
	for _, word := range []string{"two", "three"} {
		check(stream.Send(wrapperspb.String(word)))
		fmt.Println(must(stream.Receive()).Value)
	}
	check(stream.CloseRequest())
	_, err = stream.Receive()
	fmt.Println(errors.Is(err, io.EOF), stream.ResponseTrailer().Get("Receipt"))
}

func socket(url string) {
	conn := must(websocket.Dial(url, "", "https://client.example"))
	for _, message := range []string{"hello", strings.Repeat("x", 300_000)} {
		var answer string
		check(websocket.Message.Send(conn, message))
		check(websocket.Message.Receive(conn, &answer))
		fmt.Printf("%.60s %d\n", answer, len(answer))
	}
}

// duplex sends each line only after the last one has come back, over HTTP/1.1 and then HTTP/2.
func duplex(url string) {
	var http1 http.Protocols
	http1.SetHTTP1(true)
	for _, client := range []*http.Client{{Transport: &http.Transport{Protocols: &http1}}, http2Client()} {
		from, to := io.Pipe()
		request := must(http.NewRequest(http.MethodPost, url, io.MultiReader(strings.NewReader("ping\n"), from)))
		request.Trailer = http.Header{"Sum": {"42"}}
		reply := must(client.Do(request))
		lines := bufio.NewReader(reply.Body)
		first := must(lines.ReadString('\n'))
		must(io.WriteString(to, "pong\n"))
		second := must(lines.ReadString('\n'))
		check(to.Close())
		must(io.ReadAll(lines))
		fmt.Println(reply.Proto, strings.Fields(first+second), reply.Trailer.Get("Sum-Seen"))
		check(reply.Body.Close())
	}
}
