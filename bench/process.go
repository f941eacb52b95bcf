package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/words"
)

// A workload is what one timed process does.
type workload struct {
	name                   string
	servers, steps, atOnce int
	serverFlags            string
	input                  string
}

// A client is a command line with {config}, {url} and {question} in it.
type client struct{ name, command string }

const weighing = "Weigh part-41234."

func (o options) ours(rest string) client {
	return client{"kunna-agent", words.Join([]string{o.binary}) + " " + rest + " -c {config} --base-url {url} -m instant"}
}

// A sample is one run. Its memory is the client's own peak, without its servers'.
type sample struct {
	elapsed  time.Duration
	mebibyte float64
	arrivals []time.Time
}

func (w workload) writeConfig(folder string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	entries := map[string]entry{}
	for i := range w.servers {
		name := "s" + strconv.Itoa(i)
		entries[name] = entry{self, append([]string{"server", "-name", name}, strings.Fields(w.serverFlags)...)}
	}
	data, err := json.Marshal(map[string]map[string]entry{"mcpServers": entries})
	path := filepath.Join(folder, "servers.json")
	return path, cmp.Or(err, os.WriteFile(path, data, 0o600))
}

func (w workload) run(ctx context.Context, c client) (sample, error) {
	home, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return sample{}, err
	}
	defer os.RemoveAll(home)
	config, err := w.writeConfig(home)
	if err != nil {
		return sample{}, err
	}
	argv, err := words.Split(c.command)
	if err != nil {
		return sample{}, err
	}
	endpoint := newInstant(w.steps, w.atOnce)
	defer endpoint.Close()
	for i := range argv {
		argv[i] = strings.NewReplacer("{config}", config, "{url}", endpoint.URL+"/v1", "{question}", weighing).Replace(argv[i])
	}
	var output strings.Builder
	var result sample
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "OPENAI_API_KEY=not-a-real-key"}, strings.NewReader(w.input), &output
	endpoint.mu.Lock()
	endpoint.onAnswer = func() { result.mebibyte = peakMemory(cmd.Process.Pid) }
	began := time.Now()
	err = cmd.Start()
	endpoint.mu.Unlock()
	if err == nil {
		err = cmd.Wait()
	}
	elapsed := time.Since(began)
	endpoint.mu.Lock()
	defer endpoint.mu.Unlock()
	result.elapsed, result.arrivals = elapsed, endpoint.arrivals
	if err != nil || len(result.arrivals) <= w.steps || (w.steps > 0 && !strings.Contains(string(endpoint.last), `\"id\":\"`)) {
		return result, fmt.Errorf("%s did not finish %q (%w): %s", c.name, w.name, cmp.Or(err, errUnfinished), words.Clip(output.String(), 500))
	}
	return result, nil
}

var errUnfinished = errors.New("too few requests, or no result in the last")

// peakMemory reads Linux's high-water mark, and gives 0 elsewhere.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024
}

func median[T cmp.Ordered](samples []sample, of func(sample) T) T {
	values := make([]T, len(samples))
	for i, each := range samples {
		values[i] = of(each)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// measure takes turns between the clients, so that a busy moment falls on all alike.
func (w workload) measure(ctx context.Context, runs int, clients ...client) ([][]sample, error) {
	samples := make([][]sample, len(clients))
	for range runs {
		for i, c := range clients {
			one, err := w.run(ctx, c)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], one)
		}
	}
	return samples, nil
}

func millis(s sample) float64 { return float64(s.elapsed.Microseconds()) / 1000 }
func memory(s sample) float64 { return s.mebibyte }
