package servers

import (
	"cmp"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// Info is what a server says of itself.
type Info struct {
	Title, Version, Protocol, Instructions string
	// Capabilities is a JSON object.
	Capabilities string
}

// Has reports whether the server advertises a capability, such as "tools" or "resources.subscribe".
func (i Info) Has(capability string) bool {
	found := gjson.Get(i.Capabilities, capability)
	return found.Type != gjson.Null && found.Type != gjson.False
}

func infoOf(result gjson.Result, negotiated *mcp.InitializeResult) Info {
	info := Info{
		Title: result.Get("serverInfo.name").Str, Version: result.Get("serverInfo.version").String(),
		Protocol: negotiated.ProtocolVersion, Instructions: result.Get("instructions").Str, Capabilities: "{}",
	}
	if capabilities := result.Get("capabilities"); capabilities.IsObject() {
		info.Capabilities = capabilities.Raw
	}
	if own := negotiated.ServerInfo; own != nil {
		info.Title, info.Version = own.Name, own.Version
	}
	return info
}

// A Catalog is a server's lists at one time. It is never changed. In each descriptor, Raw is the
// JSON as it was sent, and a field of the wrong type is empty.
type Catalog struct {
	Info
	Tools     []Tool
	Prompts   []Prompt
	Resources []Resource
	// Templates have a URI template as their URI.
	Templates []Resource
	// Warnings say which lists are incomplete, and why.
	Warnings []string
	// Duplicates are the names that one page of a list holds more than once. The first of each is in use.
	Duplicates []Duplicate

	expires      time.Time
	took         time.Duration
	soundHeaders []string
}

// A Duplicate is a name or URI in a list, such as "tools".
type Duplicate struct{ List, Name string }

// A Tool is a tool's descriptor. Its hints have the protocol's defaults applied.
type Tool struct {
	Name, Title, Description string
	// Schema is the input schema's JSON, or "".
	Schema                                       string
	ReadOnly, Destructive, Idempotent, OpenWorld bool
	Raw                                          string
}

// A Prompt is a prompt's descriptor.
type Prompt struct {
	Name, Description string
	Arguments         []Argument
	Raw               string
}

// An Argument is one argument of a prompt.
type Argument struct {
	Name, Description string
	Required          bool
}

// A Resource is the descriptor of a resource or a resource template.
type Resource struct {
	URI, Name, Description, MIME string
	Raw                          string
}

func (c *Catalog) addTool(entry gjson.Result) {
	tool := Tool{Raw: entry.Raw, Destructive: true, OpenWorld: true}
	for key, value := range entry.ForEach {
		switch key.Str {
		case "name":
			tool.Name = value.Str
		case "title":
			tool.Title = value.Str
		case "description":
			tool.Description = value.Str
		case "inputSchema":
			tool.Schema = value.Raw
		case "annotations":
			tool.Title = cmp.Or(tool.Title, value.Get("title").Str)
			tool.ReadOnly = value.Get("readOnlyHint").Type == gjson.True
			tool.Idempotent = value.Get("idempotentHint").Type == gjson.True
			tool.OpenWorld = value.Get("openWorldHint").Type != gjson.False
			tool.Destructive = !tool.ReadOnly && value.Get("destructiveHint").Type != gjson.False
		}
	}
	if !c.hasUnsoundHeaders(tool) {
		c.Tools = append(c.Tools, tool)
	}
}

func describe(entry gjson.Result) string {
	return cmp.Or(entry.Get("description").Str, entry.Get("title").Str)
}

func (c *Catalog) addPrompt(entry gjson.Result) {
	prompt := Prompt{Name: entry.Get("name").Str, Description: describe(entry), Raw: entry.Raw}
	for _, argument := range entry.Get("arguments").Array() {
		if name := argument.Get("name").Str; name != "" {
			prompt.Arguments = append(prompt.Arguments, Argument{name, describe(argument), argument.Get("required").Bool()})
		}
	}
	c.Prompts = append(c.Prompts, prompt)
}

func resourceOf(entry gjson.Result, key string) Resource {
	return Resource{entry.Get(key).Str, entry.Get("name").Str, describe(entry), entry.Get("mimeType").Str, entry.Raw}
}

func (c *Catalog) addResource(entry gjson.Result) {
	c.Resources = append(c.Resources, resourceOf(entry, "uri"))
}

func (c *Catalog) addTemplate(entry gjson.Result) {
	c.Templates = append(c.Templates, resourceOf(entry, "uriTemplate"))
}
