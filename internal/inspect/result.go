package inspect

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/jsonx"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/mcpctx"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// A Result is the answer to a call, a read or a prompt.
type Result struct {
	JSON servers.Result
	// Failure is set if a tool reported an error.
	Failure error

	name string
	// source is the server of a resource.
	source *servers.Server
}

// Attachment returns the result as something to pin. A resource then follows its changes like any other.
func (r Result) Attachment(ctx context.Context) mcpctx.Attachment {
	if r.source != nil {
		attachment := mcpctx.FromResult(r.source, r.name, r.JSON)
		attachment.Revision = r.source.Watch(ctx, r.name)
		return attachment
	}
	attachment := mcpctx.Attachment{URI: r.name}
	parts, _ := mcpctx.ToolResult(r.name, r.JSON)
	for _, part := range parts {
		if part.Image != nil {
			data, _ := mcpctx.DecodeBlob(part.Image.Data) // ToolResult has just encoded it.
			part.Doc = mcpctx.Binary(r.name, part.Image.MIME, data)
		}
		part.Doc.Resource = true
		attachment.Docs = append(attachment.Docs, part.Doc)
	}
	return attachment
}

// A piece is one block of a result: text, or bytes that may also read as text.
type piece struct {
	// role is that of a prompt's message, and uri that of a resource.
	role            llm.Role
	uri, mime, text string
	data            []byte
	binary          bool
	// extra marks structured content that comes beside text.
	extra bool
}

// pieces returns the result's blocks in order.
func (r Result) pieces() ([]piece, error) {
	var all []piece
	var failure error
	add := func(role string, p piece, err error) {
		p.role = llm.Role(role)
		all, failure = append(all, p), cmp.Or(failure, err)
	}
	fields := gjson.Parse(string(r.JSON)).Map()
	for _, contents := range fields["contents"].Array() {
		p, err := resourcePiece(contents)
		add("", p, err)
	}
	for _, block := range fields["content"].Array() {
		p, err := blockPiece(block)
		add("", p, err)
	}
	for _, message := range fields["messages"].Array() {
		for _, block := range message.Get("content").Array() {
			p, err := blockPiece(block)
			add(cmp.Or(message.Get("role").Str, string(llm.User)), p, err)
		}
	}
	if structured := fields["structuredContent"]; structured.Type != gjson.Null {
		sorted := func(value gjson.Result) string { return value.Get(`@pretty:{"sortKeys":true}`).Raw }
		if !slices.ContainsFunc(all, func(p piece) bool { return isJSON(p.text) && sorted(gjson.Parse(p.text)) == sorted(structured) }) {
			all = append(all, piece{text: structured.Raw, extra: slices.ContainsFunc(all, func(p piece) bool { return p.text != "" })})
		}
	}
	return all, failure
}

func isJSON(text string) bool {
	return strings.IndexAny(strings.TrimSpace(text), "{[") == 0 && jsonx.Check(text) == nil
}

func blockPiece(block gjson.Result) (piece, error) {
	switch block.Get("type").Str {
	case "text":
		return piece{text: block.Get("text").String()}, nil
	case "resource":
		return resourcePiece(block.Get("resource"))
	case "resource_link":
		return piece{text: block.Get("uri").Str}, nil
	case "image", "audio":
		return blobPiece("", block.Get("mimeType").Str, block.Get("data").Str)
	}
	return piece{text: block.String()}, nil
}

func resourcePiece(contents gjson.Result) (piece, error) {
	fields := contents.Map()
	if blob := fields["blob"].Str; blob != "" {
		return blobPiece(fields["uri"].Str, fields["mimeType"].Str, blob)
	}
	return piece{uri: fields["uri"].Str, mime: fields["mimeType"].Str, text: fields["text"].String()}, nil
}

func blobPiece(uri, mime, blob string) (piece, error) {
	data, err := mcpctx.DecodeBlob(blob)
	if err != nil {
		return piece{}, fmt.Errorf("the server sent a blob that is not base64 (%w); --json shows it as it came", err)
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(data), ";")
	p := piece{uri: uri, mime: cmp.Or(mime, sniffed), data: data}
	text, isText := textfile.Decode(data)
	// Bytes that are not UTF-8 count as text only if something says that they are.
	doubtful := !utf8.Valid(data) && mime == "application/octet-stream"
	if p.binary = !isText || doubtful || mcpctx.Binary(uri, mime, data).Text != text; !p.binary {
		p.text = text
	}
	return p, nil
}
