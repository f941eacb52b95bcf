// Command bench measures the figures in docs/performance.md. `make bench` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
)

type options struct {
	// data holds xquad.LANGUAGE.json.gz and bfcl.json.gz.
	data          string
	binary, floor string
	peers         []string
	runs          int
	misses        bool
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "server" {
		exit(serveStub(os.Args[2:]))
	}
	var o options
	flag.StringVar(&o.data, "data", "", "the folder of data sets")
	flag.StringVar(&o.binary, "binary", "bin/kunna-agent", "the program")
	flag.StringVar(&o.floor, "floor", "bin/floor", "the minimal program to compare with")
	flag.Func("peer", "another client, as NAME=COMMAND with {config}, {url} and {question} in it (repeatable)", func(peer string) error {
		o.peers = append(o.peers, peer)
		return nil
	})
	flag.IntVar(&o.runs, "runs", 15, "how often each process is timed")
	flag.BoolVar(&o.misses, "misses", false, "print each question that is missed")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, flag.Args())
	stop()
	exit(err)
}

func run(ctx context.Context, o options, names []string) error {
	measures := map[string]func(context.Context, options) error{
		"evidence": evidence, "tools": rightTool, "answers": answers, "prefix": prefix, "result": largeResult, "speed": speed, "turns": longConversation,
	}
	for _, name := range names {
		measure, known := measures[name]
		if !known {
			return fmt.Errorf("unknown measure %q; name some of evidence, tools, answers, prefix, result, speed and turns", name)
		}
		if o.data == "" && (name == "evidence" || name == "tools" || name == "answers") {
			fmt.Printf("\n%s: not measured, since it needs DATA=FOLDER\n", name)
			continue
		}
		if err := measure(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}
