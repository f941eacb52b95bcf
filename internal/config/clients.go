package config

import (
	"os"
	"path/filepath"
	"slices"
)

// ProjectFile is the file in the working folder that is offered without being named.
const ProjectFile = ".mcp.json"

// OtherClients returns the config files of other MCP clients that exist and hold servers.
func OtherClients(env Env) []string {
	home := env.Home()
	var found []string
	for _, path := range []string{
		".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json", "opencode.json",
		home + "/.claude.json",
		home + "/Library/Application Support/Claude/claude_desktop_config.json",
		home + "/.config/Claude/claude_desktop_config.json",
		home + "/AppData/Roaming/Claude/claude_desktop_config.json",
		home + "/.cursor/mcp.json",
		home + "/Library/Application Support/Code/User/mcp.json",
		home + "/.config/Code/User/mcp.json",
		home + "/AppData/Roaming/Code/User/mcp.json",
		home + "/.gemini/settings.json",
		home + "/.codeium/windsurf/mcp_config.json",
		home + "/.codex/config.toml",
		home + "/.config/opencode/opencode.json",
	} {
		path = filepath.FromSlash(path)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if root, err := Open(path); err == nil && slices.ContainsFunc(serverTables(root), func(table Node) bool { return len(table.Entries()) > 0 }) {
			found = append(found, path)
		}
	}
	return found
}

// ForeignServers reads the servers of any client's file, and nothing else from it.
func ForeignServers(root Node, env Env) ([]Server, error) {
	var r Reader
	inputs := map[string]string{}
	for _, input := range append(root.Get("inputs").Items(), root.Get("mcp").Get("inputs").Items()...) {
		if fallback := input.Get("default"); fallback.Exists() {
			inputs[r.String(input.Get("id"))] = r.String(fallback)
		}
	}
	tables := serverTables(root)
	if len(tables) == 0 {
		return nil, root.Errorf(`no servers here; expected a table called "mcpServers", "servers", "mcp" or "mcp_servers"`)
	}
	var servers []Server
	for _, table := range tables {
		servers = MergeServers(servers, r.servers(table, env, false, inputs))
	}
	return servers, r.Err
}

// serverTables finds the servers in any client's file, the strongest table first.
func serverTables(root Node) []Node {
	here, _ := os.Getwd() // Without it, no project matches.
	tables := []Node{root.Get("projects").Get(here, filepath.ToSlash(here)).Get("mcpServers")}
	for _, key := range []string{"mcpServers", "servers", "mcp_servers", "context_servers", "mcp.servers"} {
		tables = append(tables, root.Get(key))
	}
	if tables = slices.DeleteFunc(tables, func(table Node) bool { return !table.Exists() }); len(tables) > 0 {
		return tables
	}
	isServer := func(entry Entry) bool { return entry.Value.Get("command", "url").Exists() }
	switch mcp := root.Get("mcp"); {
	case mcp.Get("servers").Exists() && !isServer(Entry{Value: mcp.Get("servers")}):
		return []Node{mcp.Get("servers")}
	case mcp.Exists():
		return []Node{mcp}
	case len(root.Entries()) > 0 && !slices.ContainsFunc(root.Entries(), func(entry Entry) bool { return !isServer(entry) }):
		return []Node{root}
	}
	return nil
}
