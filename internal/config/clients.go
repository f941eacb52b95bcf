package config

import (
	"os"
	"path/filepath"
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
		if root, err := Open(path); err == nil && len(serverTable(root).Entries()) > 0 {
			found = append(found, path)
		}
	}
	return found
}
