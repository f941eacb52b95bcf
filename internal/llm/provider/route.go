package provider

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/llm"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

func rowNamed(name string) (Row, bool) {
	name = strings.ToLower(name)
	for _, row := range Rows() {
		if row.Name == name || slices.Contains(row.Aliases, name) {
			return row, true
		}
	}
	return Row{}, false
}

func rowNames() []string {
	var names []string
	for _, row := range Rows() {
		names = append(names, row.Name)
	}
	return names
}

// DialectOf returns a provider's dialect.
func DialectOf(name string) (llm.Dialect, error) {
	row, ok := rowNamed(name)
	if !ok {
		return row.Dialect, fault.Usage.Errorf("unknown provider %q%s; the providers are %s", name, suggest.Hint(name, rowNames()), strings.Join(rowNames(), ", "))
	}
	return row.Dialect, nil
}

// HasPrefix reports whether a model's name starts with a provider's.
func HasPrefix(model string) bool {
	prefix, _, found := strings.Cut(model, "/")
	_, known := rowNamed(prefix)
	return found && (known || prefix == Local)
}

// route picks the row, and the name to send.
func (o Opener) route(choice config.Model) (row Row, name string, err error) {
	prefix, rest, _ := strings.Cut(choice.Model, "/")
	switch {
	case choice.Provider != "":
		row, _ = rowNamed(choice.Provider)
		_, err = DialectOf(choice.Provider)
		return row, choice.Model, err
	case choice.BaseURL != "":
		return rowAt(choice.BaseURL), choice.Model, nil
	case HasPrefix(choice.Model):
		row, _ = rowNamed(prefix)
		return row, rest, nil
	case o.Env.Get("OPENAI_BASE_URL") != "":
		// These two variables are a pair by convention, wherever the URL leads.
		row = rowAt(o.Env.Get("OPENAI_BASE_URL"))
		row.URLVariable, row.KeyVariables = "OPENAI_BASE_URL", append([]string{"OPENAI_API_KEY"}, row.KeyVariables...)
		return row, choice.Model, nil
	}
	return row, "", fault.Usage.Errorf("the model %q names no provider%s. Write PROVIDER/NAME, as in openai/gpt-6-luna or ollama/qwen3:4b, or add --base-url",
		choice.Model, suggest.Hint(prefix, rowNames()))
}

// rowAt recognises a provider by its host, so that it gets its own key and no other's.
func rowAt(address string) Row {
	target, err := url.Parse(address)
	if err != nil {
		return generic()
	}
	host := strings.Replace(target.Host, "localhost", "127.0.0.1", 1)
	for _, row := range Rows() {
		if own, _ := url.Parse(row.URL); own.Host == host && (!row.Local || row.Name == ollama) {
			return row
		}
		if row.Name == "azure" && strings.HasSuffix(host, ".openai.azure.com") {
			return row
		}
	}
	return generic()
}
