// Package local runs llama.cpp's server as a child, for one model.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/proc"
)

// A model's full window can take many gigabytes, so this much is served unless more is asked for.
const defaultWindow = 8192

// A Server is a running llama-server that only this process can use.
type Server struct {
	Name, URL, Key string
	child          *proc.Child
}

// Stop ends the server.
func (s *Server) Stop() { s.child.Stop(0) }

// Start serves a GGUF file, or a Hugging Face repository that llama.cpp fetches, and waits until it
// is ready. A file NAME.jinja beside NAME.gguf replaces its chat template.
func Start(ctx context.Context, source string, window int, env config.Env, progress func(string)) (*Server, error) {
	name, args, err := modelArguments(source)
	if err != nil {
		return nil, err
	}
	program, err := exec.LookPath(cmp.Or(env.Get("KUNNA_LLAMA_SERVER"), "llama-server"))
	if err != nil {
		return nil, fault.Unreachable.Errorf("a local model needs llama-server, which is not on the PATH. Install llama.cpp (brew, winget or conda-forge), or set KUNNA_LLAMA_SERVER")
	}
	port, err := freePort(ctx)
	if err != nil {
		return nil, fault.Unreachable.Wrap(err)
	}
	args = append(args, "--host", "127.0.0.1", "--port", port, "--alias", name, "--jinja", "--no-webui")
	if window > 0 || env.Get("LLAMA_ARG_CTX_SIZE") == "" {
		args = append(args, "--ctx-size", strconv.Itoa(cmp.Or(window, defaultWindow)))
	}
	server := &Server{Name: name, URL: "http://127.0.0.1:" + port + "/v1", Key: rand.Text()}
	var output proc.Tail
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(env, config.Env{"LLAMA_API_KEY=" + server.Key}), &output, &output
	if server.child, err = proc.Start(cmd); err != nil {
		return nil, fault.Unreachable.Errorf("cannot start %s: %w", program, err)
	}
	if err := server.await(ctx, &output, progress); err != nil {
		server.Stop()
		return nil, err
	}
	return server, nil
}

func modelArguments(source string) (name string, args []string, err error) {
	stem, isFile := strings.CutSuffix(source, ".gguf")
	if !isFile {
		if strings.Count(source, "/") != 1 || strings.HasPrefix(source, "-") {
			return "", nil, fault.Usage.Errorf("local/%s is neither local/FILE.gguf nor local/OWNER/REPOSITORY", source)
		}
		return source, []string{"-hf", source}, nil
	}
	if _, err := os.Stat(source); err != nil {
		return "", nil, fault.Usage.Errorf("there is no model file %s; an absolute path is written local//path/to/FILE.gguf", source)
	}
	args = []string{"--model", source}
	if _, err := os.Stat(stem + ".jinja"); err == nil {
		args = append(args, "--chat-template-file", stem+".jinja")
	}
	return filepath.Base(stem), args, nil
}

func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}

// await has no deadline, since a download takes as long as it takes. It reports what the server is doing.
func (s *Server) await(ctx context.Context, output *proc.Tail, progress func(string)) error {
	poll, report := time.NewTicker(50*time.Millisecond), time.NewTicker(5*time.Second)
	defer poll.Stop()
	defer report.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.child.Exited():
			return fault.Unreachable.Errorf("llama-server could not serve %s (%s). It said:\n%s", s.Name, s.child.Status(), output.Lines(8))
		case <-report.C:
			if line := output.Lines(1); progress != nil {
				progress("starting " + s.Name + ": " + line[strings.LastIndexByte(line, '\r')+1:])
			}
		case <-poll.C:
			if s.healthy(ctx) {
				return nil
			}
		}
	}
}

func (s *Server) healthy(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.URL, "/v1")+"/health", nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := (&http.Client{Timeout: time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
