package render

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// ServerProblems warns of each server that failed, and each list that is incomplete.
func (o *Output) ServerProblems(all []*servers.Server) {
	for _, server := range all {
		if err := server.Err(); err != nil {
			o.Warnf("server %s: %v", server.Config.Name, err)
		}
		for _, warning := range server.Catalog().Warnings {
			o.Warnf("server %s: %s", server.Config.Name, warning)
		}
	}
}

// Counts says what a server has, leaving out what it lacks.
func Counts(catalog *servers.Catalog) string {
	var counts []string
	for i, count := range []int{len(catalog.Tools), len(catalog.Prompts), len(catalog.Resources), len(catalog.Templates)} {
		if count > 0 {
			counts = append(counts, words.Count(count, []string{"tool", "prompt", "resource", "template"}[i]))
		}
	}
	if len(counts) == 0 {
		return "lists nothing"
	}
	return strings.Join(counts, ", ")
}

// Server shows what a server says of itself, or why it failed.
func (o *Output) Server(server *servers.Server) {
	catalog := server.Catalog()
	o.Raw(o.Paint(Bold, server.Config.Name) + " " + o.Paint(Dim, server.Config.Address()) + "\n")
	if err := server.Err(); err != nil {
		o.Linef(Red, "  failed: %s", strings.ReplaceAll(err.Error(), "\n", "\n  "))
		return
	}
	var capabilities []string
	for name := range gjson.Parse(catalog.Capabilities).ForEach {
		capabilities = append(capabilities, name.Str)
	}
	o.Linef(Plain, "  %s, revision %s", words.Clip(catalog.Title+" "+catalog.Version, 120), catalog.Protocol)
	o.Linef(Plain, "  capabilities: %s", words.Clip(strings.Join(capabilities, ", "), 200))
	o.Linef(Plain, "  %s", Counts(catalog))
	if catalog.Instructions != "" {
		o.Linef(Dim, "  %s", strings.ReplaceAll(strings.TrimSpace(catalog.Instructions), "\n", "\n  "))
	}
}
