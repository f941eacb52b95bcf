package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

func speed(ctx context.Context, o options) error {
	clients := []client{{"Floor", words.Join([]string{o.floor}) + " {config} {url} {question}"}, o.ours("run {question}")}
	for _, peer := range o.peers {
		name, command, _ := strings.Cut(peer, "=")
		clients = append(clients, client{name, command})
	}
	fmt.Print("\n| Work |")
	for _, c := range clients {
		fmt.Printf(" %s |", c.name)
	}
	fmt.Println("\n|---|" + strings.Repeat("---|", len(clients)))
	for _, w := range []workload{
		{name: "One question, one call", servers: 1, steps: 1, atOnce: 1},
		{name: "20 calls in sequence", servers: 1, steps: 20, atOnce: 1},
		{name: "8 servers that take 500 ms to start", servers: 8, steps: 1, atOnce: 1, serverFlags: "-start 500ms"},
		{name: "4 read-only calls of 500 ms", servers: 1, steps: 1, atOnce: 4, serverFlags: "-call 500ms"},
		{name: "1,000 tools, 20 calls", servers: 1, steps: 20, atOnce: 1, serverFlags: "-tools 1000"},
	} {
		samples, err := w.measure(ctx, o.runs, clients...)
		if err != nil {
			return err
		}
		floor := median(samples[0], millis)
		fmt.Printf("| %s | %.0f ms, %.0f MiB |", w.name, floor, median(samples[0], memory))
		for _, each := range samples[1:] {
			fmt.Printf(" %.2f times, %.0f MiB |", median(each, millis)/floor, median(each, memory))
		}
		fmt.Println()
	}
	return nil
}

// largeResult times from the request that the call answers to the next, so the server's own work is included.
func largeResult(ctx context.Context, o options) error {
	fmt.Println("\n| Result | Budget | From the call to the next request | Peak memory |\n|---|---|---|---|")
	for _, size := range []int{5, 50} {
		for _, budget := range []string{"4k", "112k"} {
			w := workload{name: "a large result", servers: 1, steps: 1, atOnce: 1, serverFlags: fmt.Sprintf("-bytes %d", size*1_000_000)}
			samples, err := w.measure(ctx, min(o.runs, 5), o.ours("run {question} --budget "+budget))
			if err != nil {
				return err
			}
			gap := median(samples[0], func(s sample) float64 { return s.arrivals[1].Sub(s.arrivals[0]).Seconds() })
			fmt.Printf("| %d MB | %s | %.2f s | %.0f MiB |\n", size, budget, gap, median(samples[0], memory))
		}
	}
	return nil
}

func questions(count int) []string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprintf("Day %d: what does the part on the scale weigh this morning?", i)
	}
	return lines
}

func longConversation(ctx context.Context, o options) error {
	const window = 100
	fmt.Println("\n| Budget | Turn 100 | Turn 1,000 | Ratio |\n|---|---|---|---|")
	w := workload{name: "a long conversation", servers: 1, input: strings.Join(questions(1000+window), "\n")}
	for _, budget := range []string{"4k", "112k"} {
		samples, err := w.measure(ctx, min(o.runs, 5), o.ours("chat --budget "+budget))
		if err != nil {
			return err
		}
		around := func(turn int) float64 {
			return median(samples[0], func(s sample) float64 {
				return s.arrivals[turn+window/2].Sub(s.arrivals[turn-window/2]).Seconds() * 1000 / window
			})
		}
		fmt.Printf("| %s | %.2f ms | %.2f ms | %.1f |\n", budget, around(100), around(1000), around(1000)/around(100))
	}
	return nil
}
