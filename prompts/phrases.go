package prompts

// The system prompt, and turns that the program takes for someone else.
const (
	System             Phrase = "system/default"
	ServerInstructions Phrase = "system/server-instructions"
	Begin              Phrase = "system/begin"
	Continue           Phrase = "system/continue"
	Acknowledge        Phrase = "system/acknowledge"
	CallAsText         Phrase = "system/call-as-text"
)

// Words around content.
const (
	Excerpted      Phrase = "content/excerpted"
	Omitted        Phrase = "content/omitted"
	ManyOmitted    Phrase = "content/many-omitted"
	ReadMoreHint   Phrase = "content/read-more-hint"
	PageHint       Phrase = "content/page-hint"
	PastTheEnd     Phrase = "content/past-the-end"
	ArgumentsCut   Phrase = "content/arguments-cut"
	EmptyResult    Phrase = "content/empty-result"
	ImageFollows   Phrase = "content/image-follows"
	ImagesOfResult Phrase = "content/images-of-result"
	ImageUnseen    Phrase = "content/image-unseen"
	ImageCut       Phrase = "content/image-cut"
	Picture        Phrase = "content/picture"
	Binary         Phrase = "content/binary"
	Link           Phrase = "content/link"
	UnknownContent Phrase = "content/unknown"
)

// Results of calls that did not succeed.
const (
	UnknownTool   Phrase = "calls/unknown-tool"
	BrokenJSON    Phrase = "calls/broken-json"
	InvalidCall   Phrase = "calls/invalid"
	Denied        Phrase = "calls/denied"
	DeniedBecause Phrase = "calls/denied-because"
	Edited        Phrase = "calls/edited"
	NotRun        Phrase = "calls/not-run"
	Interrupted   Phrase = "calls/interrupted"
	Failed        Phrase = "calls/failed"
	ToolError     Phrase = "calls/tool-error"
	UnknownRef    Phrase = "calls/unknown-ref"
	ToolsFound    Phrase = "calls/tools-found"
	NoToolsFound  Phrase = "calls/no-tools-found"
)

// Words added to a schema's descriptions.
const (
	SchemaEither    Phrase = "schema/either"
	SchemaRecursive Phrase = "schema/recursive"
)

// Builtin returns the definition of a built-in tool: its description, a blank line, and its schema.
func Builtin(name string) Phrase { return Phrase("builtins/" + name) }
