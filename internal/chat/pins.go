package chat

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/store"
)

// Pins returns the pinned resources, which are not to be changed.
func (c *Conversation) Pins() []mcpctx.Attachment { return c.pins }

// PinResource reads [SERVER:]URI and pins it.
func (c *Conversation) PinResource(ctx context.Context, name string) (mcpctx.Attachment, error) {
	attachment, err := mcpctx.ReadResource(c.Context(ctx), c.Pool, name)
	if err != nil {
		return attachment, err
	}
	if server, err := c.Pool.Named(attachment.Server); err == nil {
		attachment.Revision = server.Watch(ctx, attachment.URI)
	}
	c.Pin(attachment)
	return attachment, nil
}

// PinFile reads a local file and pins it.
func (c *Conversation) PinFile(path string) (mcpctx.Attachment, error) {
	attachment, err := mcpctx.ReadFile(path)
	if err == nil {
		c.Pin(attachment)
	}
	return attachment, err
}

// Pin keeps an attachment in every request, in place of any earlier copy. It reports whether the content is new.
func (c *Conversation) Pin(attachment mcpctx.Attachment) (changed bool) {
	at := slices.IndexFunc(c.pins, attachment.Same)
	if at < 0 {
		at, c.pins = len(c.pins), append(c.pins, mcpctx.Attachment{})
	}
	same := func(a, b *llm.Document) bool {
		return a.Text == b.Text && (a.Image == b.Image || (a.Image != nil && b.Image != nil && *a.Image == *b.Image))
	}
	// An unchanged copy keeps its documents, and so its place in the cached prefix.
	if changed = !slices.EqualFunc(c.pins[at].Docs, attachment.Docs, same); !changed {
		attachment.Docs = c.pins[at].Docs
	}
	if c.pins[at] = attachment; changed {
		c.pinsChanged()
	}
	return changed
}

// Unpin removes the pins that match, and returns them.
func (c *Conversation) Unpin(ctx context.Context, matches func(mcpctx.Attachment) bool) []mcpctx.Attachment {
	var removed, kept []mcpctx.Attachment
	for _, pin := range c.pins {
		if !matches(pin) {
			kept = append(kept, pin)
			continue
		}
		removed = append(removed, pin)
		if server, err := c.Pool.Named(pin.Server); err == nil {
			server.Unwatch(ctx, pin.URI)
		}
	}
	c.pins = kept
	c.pinsChanged()
	return removed
}

func (c *Conversation) pinsChanged() {
	c.Agent.Pins = nil
	for _, pin := range c.pins {
		for _, doc := range pin.Docs {
			c.Agent.Shelf.Add(doc)
			c.Agent.Pins = append(c.Agent.Pins, doc)
		}
	}
	c.save(func(j *store.Journal) error { return j.Pins(c.pins) })
}

// Reread has every pin read again before the next turn.
func (c *Conversation) Reread() {
	for i := range c.pins {
		c.pins[i].Revision = -1
	}
}

// refreshPins reads again each pin that has changed or, if byAge, lapsed. One that cannot be read stays as it was.
func (c *Conversation) refreshPins(ctx context.Context, byAge bool) {
	for i, pin := range c.pins {
		fresh, due, err := c.reread(ctx, pin, byAge)
		switch {
		case !due || ctx.Err() != nil:
		case err != nil:
			c.pins[i].Revision, c.pins[i].Modified = fresh.Revision, fresh.Modified
			c.Emit.Warnf("%s is pinned as it was last read: %v", pin.URI, err)
		case c.Pin(fresh):
			c.Emit.Noticef("%s has changed, and was read again", pin.URI)
		}
	}
}

func (c *Conversation) reread(ctx context.Context, pin mcpctx.Attachment, byAge bool) (fresh mcpctx.Attachment, due bool, err error) {
	if pin.Path != "" {
		// A file that has gone, or was a pipe, stays as it was read.
		if info, _ := os.Stat(pin.Path); info == nil || !info.Mode().IsRegular() || info.ModTime().Equal(pin.Modified) {
			return pin, false, nil
		}
		fresh, err = mcpctx.ReadFile(pin.Path)
		if fresh.URI = pin.URI; err == nil {
			fresh.Docs[0].Name = pin.URI
		}
		return fresh, true, err
	}
	server, _ := c.Pool.Named(pin.Server)
	if server == nil {
		return pin, false, nil // Piped input, or a server that is no longer connected.
	}
	revision := server.Watch(ctx, pin.URI)
	lapsed := byAge && !pin.Expires.IsZero() && !time.Now().Before(pin.Expires)
	if revision == pin.Revision && !lapsed {
		return pin, false, nil
	}
	result, err := server.ReadResource(ctx, pin.URI)
	fresh = mcpctx.FromResult(server, pin.URI, result)
	if fresh.Revision = revision; err == nil && len(fresh.Docs) == 0 {
		err = fmt.Errorf("%s now has no contents for it", pin.Server)
	}
	return fresh, true, err
}
