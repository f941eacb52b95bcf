package report

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/suite"
)

// A Progress is a bar that is redrawn in a terminal, and a line now and then in a log.
type Progress struct {
	out   *render.Output
	total int
	began time.Time
	stop  chan struct{}
	group sync.WaitGroup

	mu                       sync.Mutex
	done, failed, unfinished int
}

// StartProgress shows the progress of a number of runs, until Stop.
func StartProgress(out *render.Output, total int) *Progress {
	p := &Progress{out: out, total: total, began: time.Now(), stop: make(chan struct{})}
	every := 30 * time.Second
	if out.Cursor {
		every = 100 * time.Millisecond
	}
	p.group.Go(func() {
		for {
			select {
			case <-time.After(every):
				p.draw()
			case <-p.stop:
				return
			}
		}
	})
	return p
}

// Add counts a finished run. It is safe for concurrent use.
func (p *Progress) Add(run *suite.Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done++; run.Err != nil {
		p.unfinished++
	} else if len(run.Failures) > 0 {
		p.failed++
	}
}

const eraseLine = "\r\x1b[K"

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := time.Since(p.began)
	text := fmt.Sprintf("%d/%d runs, %d failed", p.done, p.total, p.failed)
	if p.unfinished > 0 {
		text += fmt.Sprintf(", %d could not finish", p.unfinished)
	}
	if text += ", " + elapsed.Round(time.Second).String(); p.done > 0 {
		text += fmt.Sprintf(", about %s left", (elapsed / time.Duration(p.done) * time.Duration(p.total-p.done)).Round(time.Second))
	}
	if !p.out.Cursor {
		p.out.Linef(render.Dim, "%s", text)
		return
	}
	width := min(24, p.out.Width()/4)
	filled := width * p.done / p.total
	p.out.Raw(eraseLine + p.out.Paint(render.Cyan, strings.Repeat("█", filled)) + p.out.Paint(render.Dim, strings.Repeat("░", width-filled)) + " " + render.Fit(text, p.out.Width()-width-2))
}

// Stop removes the bar.
func (p *Progress) Stop() {
	close(p.stop)
	if p.group.Wait(); p.out.Cursor {
		p.out.Raw(eraseLine)
	}
}
