package provider

import (
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/llm"
)

// A Row is everything that sets one provider apart.
type Row struct {
	Name    string
	Aliases []string
	// URLVariable, if set, overrides URL.
	URL, URLVariable string
	// KeyVariables are tried in order. A local provider works without a key.
	KeyVariables []string
	// KeyHeader also carries the key, beside Authorization.
	KeyHeader string
	Headers   map[string]string
	Local     bool
	// DefaultModel is used when only the key is known.
	DefaultModel string
	Dialect      llm.Dialect
	Advice       string
	probe        prober
}

const (
	openAI   = "openai"
	ollama   = "ollama"
	llamaCpp = "llama.cpp"
	lmStudio = "lmstudio"
	// Local is the prefix of a model that the program starts itself.
	Local = "local"
)

// Rows returns the providers, in the order in which they are tried when no model is named.
func Rows() []Row {
	keys := strings.Fields
	return []Row{
		{
			Name: openAI, URL: "https://api.openai.com/v1", URLVariable: "OPENAI_BASE_URL", KeyVariables: keys("OPENAI_API_KEY"),
			DefaultModel: "gpt-6-luna", Dialect: llm.Dialect{MaxTokensField: "max_completion_tokens"},
		},
		{
			Name: "anthropic", Aliases: keys("claude"), URL: "https://api.anthropic.com/v1", KeyVariables: keys("ANTHROPIC_API_KEY"),
			KeyHeader: "X-Api-Key", Headers: map[string]string{"Anthropic-Version": "2023-06-01"},
			DefaultModel: "claude-haiku-4-5", Dialect: llm.Dialect{PlainKeys: true}, probe: probeListing,
		},
		{
			Name: "gemini", Aliases: keys("google"), URL: "https://generativelanguage.googleapis.com/v1beta/openai",
			KeyVariables: keys("GEMINI_API_KEY GOOGLE_API_KEY"), DefaultModel: "gemini-flash-latest",
			Dialect: llm.Dialect{
				InlineRefs: true, SimpleTypes: true,
				Keywords:         keys("type description enum items properties required anyOf nullable minimum maximum minItems maxItems minLength maxLength pattern default"),
				ForeignCallExtra: `{"google":{"thought_signature":"skip_thought_signature_validator"}}`,
			},
		},
		{
			Name: "openrouter", URL: "https://openrouter.ai/api/v1", KeyVariables: keys("OPENROUTER_API_KEY"),
			DefaultModel: "openai/gpt-6-luna", Dialect: llm.Dialect{PlainKeys: true}, probe: probeListing,
		},
		{Name: "groq", URL: "https://api.groq.com/openai/v1", KeyVariables: keys("GROQ_API_KEY"), DefaultModel: "openai/gpt-oss-120b", probe: probeListing},
		{
			Name: "mistral", URL: "https://api.mistral.ai/v1", KeyVariables: keys("MISTRAL_API_KEY"), DefaultModel: "mistral-small-latest",
			Dialect: llm.Dialect{ShortIDs: true, NoUserAfterTool: true, SeedField: "random_seed", NoStreamOptions: true}, probe: probeListing,
		},
		{
			Name: "deepseek", URL: "https://api.deepseek.com/v1", KeyVariables: keys("DEEPSEEK_API_KEY"), DefaultModel: "deepseek-flash",
			Dialect: llm.Dialect{NeedsReasoning: true}, probe: probeListing,
		},
		{
			Name: "azure", Aliases: keys("azure-openai"), URLVariable: "AZURE_OPENAI_ENDPOINT", KeyVariables: keys("AZURE_OPENAI_API_KEY"),
			KeyHeader: "Api-Key", Dialect: llm.Dialect{MaxTokensField: "max_completion_tokens"},
		},
		{
			Name: ollama, URL: "http://127.0.0.1:11434/v1", URLVariable: "OLLAMA_HOST", KeyVariables: keys("OLLAMA_API_KEY"), Local: true,
			Dialect: llm.Dialect{InlineRefs: true, Keywords: keys("type description enum items properties required anyOf"), Truncates: true, NoNamedChoice: true, IgnoresChoice: true},
			Advice:  "Start it with `ollama serve`.", probe: probeOllama,
		},
		{
			Name: lmStudio, Aliases: keys("lm-studio"), URL: "http://127.0.0.1:1234/v1", URLVariable: "LMSTUDIO_BASE_URL",
			KeyVariables: keys("LM_API_TOKEN"), Local: true, Dialect: llm.Dialect{InlineRefs: true, Grammar: true, NoNamedChoice: true},
			Advice: "Start it with `lms server start`.", probe: probeLMStudio,
		},
		{
			Name: llamaCpp, Aliases: keys("llamacpp llama-cpp"), URL: "http://127.0.0.1:8080/v1", URLVariable: "LLAMA_BASE_URL",
			KeyVariables: keys("LLAMA_API_KEY"), Local: true, Dialect: llm.Dialect{InlineRefs: true, Grammar: true, NoNamedChoice: true},
			Advice: "Start it with `llama-server --jinja -m FILE.gguf`.", probe: probeLlamaCpp,
		},
		{
			Name: "vllm", URL: "http://127.0.0.1:8000/v1", URLVariable: "VLLM_BASE_URL", KeyVariables: keys("VLLM_API_KEY"), Local: true,
			Advice: "Start it with `vllm serve MODEL --enable-auto-tool-choice --tool-call-parser NAME`.", probe: probeListing,
		},
	}
}

// generic is the row of an endpoint known only by its URL.
func generic() Row {
	return Row{Name: "custom", KeyVariables: []string{"KUNNA_API_KEY", "OPENAI_API_KEY"}, Local: true, probe: probeUnknown}
}
