package provider

import (
	"strings"
)

// A family is what is known of models by the start of their name, for endpoints that do not say.
type family struct {
	prefix   string
	window   int
	blind    bool
	encoding string
}

// familyOf gives input limits, which for some models are less than the advertised window.
func familyOf(model string) family {
	const cl100k = "cl100k_base"
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	for _, f := range []family{
		{prefix: "gpt-5-chat", window: 128_000},
		{prefix: "gpt-6", window: 272_000},
		{prefix: "gpt-5", window: 272_000},
		{prefix: "gpt-4.1", window: 1_047_576},
		{prefix: "gpt-4o", window: 128_000},
		{prefix: "gpt-4-turbo", window: 128_000, encoding: cl100k},
		{prefix: "gpt-4-", window: 8192, blind: true, encoding: cl100k},
		{prefix: "gpt-3.5", window: 16_385, blind: true, encoding: cl100k},
		{prefix: "gpt-35", window: 16_385, blind: true, encoding: cl100k},
		{prefix: "gpt-oss", blind: true},
		{prefix: "o1", window: 200_000},
		{prefix: "o3", window: 200_000},
		{prefix: "o4", window: 200_000},
		{prefix: "claude", window: 200_000},
		{prefix: "gemini", window: 1_048_576},
		{prefix: "deepseek", window: 128_000},
	} {
		if strings.HasPrefix(name+"-", f.prefix) {
			return f
		}
	}
	return family{}
}
