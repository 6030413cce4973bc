package glovebox_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

func ExampleClient_Run() {
	client, err := glovebox.New(glovebox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := client.Run(context.Background(),
		glovebox.SandboxOptions{Isolation: "process"},
		glovebox.Command{Args: []string{"python3", "-c", "print(6*7)"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(run.ExitCode, " ", run.Stdout)
}

func ExampleSandbox() {
	ctx := context.Background()
	client, err := glovebox.New(glovebox.Options{})
	if err != nil {
		log.Fatal(err)
	}
	sandbox, err := client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process"})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := sandbox.WriteFile(ctx, "names.txt", strings.NewReader("bo\nal\n"), 0); err != nil {
		log.Fatal(err)
	}
	if _, err := sandbox.Exec(ctx, glovebox.Command{Args: []string{"sort", "names.txt"}, Stdout: os.Stdout}); err != nil {
		log.Fatal(err)
	}
	for file, err := range sandbox.List(ctx, ".") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(file.Name, file.Size)
	}
	if _, err := sandbox.Kill(ctx); err != nil {
		log.Fatal(err)
	}
}
