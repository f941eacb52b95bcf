package llm

// A Dialect lists where an endpoint departs from the common form of Chat Completions.
// The zero value suits OpenAI and most others.
type Dialect struct {
	// InlineRefs replaces every $ref with what it points to.
	InlineRefs bool `json:"inline_refs,omitempty"`
	// SimpleTypes allows one type a schema, only string enums, and no boolean schemas.
	SimpleTypes bool `json:"simple_types,omitempty"`
	// Keywords, if set, are the only schema keywords understood. Others go into the description.
	Keywords []string `json:"keywords,omitempty"`
	// Grammar means that schemas become a sampling grammar, which some patterns and bounds break.
	Grammar bool `json:"grammar,omitempty"`
	// PlainKeys allows only property names that match [A-Za-z0-9_.-]{1,64}.
	PlainKeys bool `json:"plain_keys,omitempty"`

	// ShortIDs wants call ids of exactly nine letters and digits.
	ShortIDs bool `json:"short_ids,omitempty"`
	// NoUserAfterTool wants an assistant message between a result and a user message.
	NoUserAfterTool bool `json:"no_user_after_tool,omitempty"`
	// SeedField and MaxTokensField replace "seed" and "max_tokens".
	SeedField      string `json:"seed_field,omitempty"`
	MaxTokensField string `json:"max_tokens_field,omitempty"`
	// NoStreamOptions means that usage comes unasked, and asking is an error.
	NoStreamOptions bool `json:"no_stream_options,omitempty"`
	// NoNamedChoice means that tool_choice cannot name a function.
	NoNamedChoice bool `json:"no_named_choice,omitempty"`
	// IgnoresChoice means that the only way to forbid calls is to offer no tools.
	IgnoresChoice bool `json:"ignores_choice,omitempty"`
	// ForeignCallExtra is the extra_content for a call that another endpoint made, where one is required.
	ForeignCallExtra string `json:"foreign_call_extra,omitempty"`
	// NeedsReasoning wants reasoning_content on every assistant message, if only an empty one.
	NeedsReasoning bool `json:"needs_reasoning,omitempty"`
	// Truncates means that an oversized request is cut silently, not refused.
	Truncates bool `json:"truncates,omitempty"`
}
