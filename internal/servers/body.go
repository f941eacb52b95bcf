package servers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
)

const byteOrderMark = "\ufeff"

type readCloser struct {
	io.Reader
	io.Closer
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
}

func isWebPage(response *http.Response) bool {
	return response.Request.Method == http.MethodPost && response.StatusCode == http.StatusOK && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

// filter replaces a response's body with the messages that the SDK should see.
func (r *roundTripper) filter(response *http.Response) error {
	if isEventStream(response) {
		response.Body = readCloser{&eventFilter{lines: bufio.NewReader(response.Body), wire: r.wire}, response.Body}
		return nil
	}
	defer response.Body.Close()
	var text strings.Builder
	if response.ContentLength <= MaxMessage {
		if _, err := io.Copy(&text, io.LimitReader(response.Body, MaxMessage+1)); err != nil {
			return err
		}
	}
	if response.ContentLength > MaxMessage || text.Len() > MaxMessage {
		r.wire.note(response.Request.Context(), func(e *exchange) { e.failure = errTooLarge })
		return errTooLarge
	}
	kept, err := r.wire.received(strings.TrimPrefix(text.String(), byteOrderMark))
	if err == nil {
		response.Header.Set("Content-Type", "application/json") // The SDK refuses a message under any other label.
	} else if kept = text.String(); isWebPage(response) {
		r.webPage.Store(true)
	}
	response.Body, response.ContentLength = io.NopCloser(strings.NewReader(kept)), int64(len(kept))
	return nil
}

// An eventFilter passes each event's data through the wire, and all other lines as they are.
type eventFilter struct {
	lines   *bufio.Reader
	wire    *wire
	name    string
	data    []string
	size    int
	pending bytes.Buffer
}

func (f *eventFilter) Read(out []byte) (int, error) {
	for f.pending.Len() == 0 {
		line, err := readLine(f.lines)
		if f.size += len(line); f.size > MaxMessage || errors.Is(err, errTooLarge) {
			f.wire.failAll(errTooLarge)
			return 0, errTooLarge
		}
		line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), byteOrderMark)
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			f.data = append(f.data, strings.TrimPrefix(data, " "))
		} else if line != "" {
			if name, ok := strings.CutPrefix(line, "event:"); ok {
				f.name = strings.TrimSpace(name)
			}
			f.pending.WriteString(line + "\n")
		}
		if (line == "" && err == nil) || (errors.Is(err, io.EOF) && len(f.data) > 0) {
			f.endEvent()
		}
		if err != nil && f.pending.Len() == 0 {
			return 0, err
		}
	}
	return f.pending.Read(out)
}

// endEvent drops the data of a message event if it is no message, since that would end the connection.
func (f *eventFilter) endEvent() {
	data := strings.Join(f.data, " ")
	if f.name == "" || f.name == "message" {
		data, _ = f.wire.received(data)
	}
	if data != "" {
		f.pending.WriteString("data: " + data + "\n")
	}
	f.pending.WriteString("\n")
	f.name, f.data, f.size = "", nil, 0
}
