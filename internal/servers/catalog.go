package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// A list is cut off after this many pages or entries.
const (
	maxPages   = 10_000
	maxEntries = 200_000
)

// relistWait limits reading lists again, unless they were slow the last time.
const relistWait = 10 * time.Second

// A pager asks for one page of a list.
type pager func(ctx context.Context, session *mcp.ClientSession, cursor string) error

type listing struct {
	capability, key, id string
	fetch               pager
	add                 func(entry gjson.Result)

	expires    time.Time
	duplicates []Duplicate
	err        error
}

// refresh connects if need be, and reads exactly the lists that the server advertises, side by side.
func (s *Server) refresh(ctx context.Context) error {
	catalog, err := s.readCatalog(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.catalog = catalog
	}
	// It is tried again before the next turn, unless that would ask again for a login.
	if s.err = err; err != nil && !errors.As(err, new(refusedError)) {
		s.stale = true
	}
	return err
}

func (s *Server) readCatalog(ctx context.Context) (*Catalog, error) {
	l, err := s.live(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.stale = false
	before := s.catalog.took
	s.mu.Unlock()
	began, limit := time.Now(), s.options.StartTimeout
	if before > 0 {
		// A turn is waiting, and the old lists will do.
		limit = max(min(relistWait, cmp.Or(s.options.Timeout, relistWait)), (3 * before).Round(time.Second))
	}
	ctx, cancel := s.deadline(ctx, limit, "finish its lists")
	defer cancel()
	catalog := &Catalog{Info: l.info}
	var lists []*listing
	var group sync.WaitGroup
	for _, list := range catalog.listings() {
		if catalog.Has(list.capability) {
			lists = append(lists, list)
			group.Go(func() { list.err = s.readList(ctx, list) })
		}
	}
	group.Wait()
	failed := 0
	for _, list := range lists {
		catalog.Duplicates = append(catalog.Duplicates, list.duplicates...)
		if !list.expires.IsZero() && (catalog.expires.IsZero() || list.expires.Before(catalog.expires)) {
			catalog.expires = list.expires
		}
		// Many servers with resources have no templates, and no method for them.
		if list.err != nil && (list.key != "resourceTemplates" || !isServerError(list.err)) {
			catalog.Warnings = append(catalog.Warnings, fmt.Sprintf("listing its %s: %v", list.key, list.err))
		}
		if list.err != nil && !isServerError(list.err) && !errors.Is(list.err, errOddList) {
			failed, err = failed+1, list.err
		}
	}
	if errors.Is(context.Cause(ctx), context.Canceled) || (before > 0 && failed > 0 && ctx.Err() != nil) || (failed > 0 && failed == len(lists)) {
		return nil, cmp.Or(err, ctx.Err())
	}
	catalog.took = max(time.Since(began), 1)
	return catalog, nil
}

func (c *Catalog) listings() []*listing {
	return []*listing{
		{capability: "tools", key: "tools", id: "name", add: c.addTool, fetch: c.fetchTools},
		{capability: "prompts", key: "prompts", id: "name", add: c.addPrompt, fetch: func(ctx context.Context, session *mcp.ClientSession, cursor string) error {
			_, err := session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
			return err
		}},
		{capability: "resources", key: "resources", id: "uri", add: c.addResource, fetch: func(ctx context.Context, session *mcp.ClientSession, cursor string) error {
			_, err := session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: cursor})
			return err
		}},
		{capability: "resources", key: "resourceTemplates", id: "uriTemplate", add: c.addTemplate, fetch: func(ctx context.Context, session *mcp.ClientSession, cursor string) error {
			_, err := session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: cursor})
			return err
		}},
	}
}

// fetchTools notes which tools with header arguments the SDK found sound. The protocol rules the others out.
func (c *Catalog) fetchTools(ctx context.Context, session *mcp.ClientSession, cursor string) error {
	result, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
	if err == nil {
		for _, tool := range result.Tools {
			c.soundHeaders = append(c.soundHeaders, tool.Name)
		}
	}
	return err
}

func (c *Catalog) hasUnsoundHeaders(tool Tool) bool {
	return c.Protocol >= statelessRevision && strings.Contains(tool.Schema, headerMark) && !slices.Contains(c.soundHeaders, tool.Name)
}

var errOddList = errors.New("the rest is in use")

// readList pages to the end. A cursor that repeats is the end, and an empty one is a cursor.
func (s *Server) readList(ctx context.Context, list *listing) error {
	cursors, names, repeated := map[string]bool{}, map[string]bool{}, map[string]bool{}
	cursor, pageCtx, unnamed := "", ctx, 0
	for page := 0; ; page++ {
		raw, err := s.do(pageCtx, true, func(ctx context.Context, l *link) error { return list.fetch(ctx, l.session, cursor) })
		if page > 0 && cursor == "" && isServerError(err) {
			break // To this server, an empty cursor meant the end.
		} else if err != nil {
			return err
		}
		result, onPage := gjson.Parse(raw), map[string]int{}
		for _, entry := range result.Get(list.key).Array() {
			name := entry.Get(list.id).Str
			// Pages may overlap when a list changes between them, so only a repeat within one counts.
			switch onPage[name]++; {
			case name == "":
				unnamed++
			case !names[name]:
				names[name] = true
				list.add(entry)
			case onPage[name] == 2 && !repeated[name]:
				repeated[name], list.duplicates = true, append(list.duplicates, Duplicate{list.key, name})
			}
		}
		if ttl := result.Get("ttlMs").Int(); ttl > 0 && page == 0 {
			list.expires = after(ttl)
		}
		next := result.Get("nextCursor")
		if cursor = next.Str; next.Type != gjson.String || cursors[cursor] {
			break
		}
		if page+1 == maxPages || len(names) > maxEntries {
			return fmt.Errorf("stopped at the limit of %d pages or %d entries; %w", maxPages, maxEntries, errOddList)
		}
		if cursors[cursor], pageCtx = true, ctx; cursor == "" {
			pageCtx = context.WithValue(ctx, emptyCursorKey{}, true)
		}
	}
	if unnamed > 0 {
		return fmt.Errorf("left out %d without a %s; %w", unnamed, list.id, errOddList)
	}
	return nil
}

func after(millis int64) time.Time {
	const year = 365 * 24 * 3600 * 1000
	return time.Now().Add(time.Duration(min(millis, year)) * time.Millisecond)
}

// Catalog returns what the server offered when last asked. It is empty for one that never started.
func (s *Server) Catalog() *Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.catalog
}

// outdated reports whether a server that has started should be listed again.
func (s *Server) outdated() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.link != nil && (s.stale || s.link.dead.Load() || (!s.catalog.expires.IsZero() && time.Now().After(s.catalog.expires)))
}
