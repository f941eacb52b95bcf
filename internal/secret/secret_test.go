package secret_test

import (
	"testing"

	"github.com/kunna-agent/kunna-agent/internal/secret"
	"github.com/kunna-agent/kunna-agent/internal/testkit"
)

func TestEverySpellingIsRedacted(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{"pé-hidden", `{"a":"p\u00e9-hidden"}`},
		{"pé-hidden", `{"a":"{\"b\":\"p\\u00e9-hidden\"}"}`},
		{"a&b-hidden", `{"a":"a\u0026b-hidden"}`},
		{"a/b-hidden", `{"a":"a\/b-hidden"}`},
		{"key-hidden", `{"key-hidden":1}`},
		{"first-hidden\nsecond-hidden", "log: first-hidden\n  second-hidden"},
	} {
		var secrets secret.Redactor
		secrets.Add(c[0])
		testkit.Lacks(t, secrets.RedactJSON(c[1]), "hidden")
	}
}

func TestAnAddressIsRedactedAsItWasWritten(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"https://h/mcp?token=ab+cd/hidden==", "https://h/mcp?api_key=ab%2fhidden", "https://h/?a=1;key=hidden%", "https://u:a%20hidden@h/",
		"https://h/s/Zm9vYmFy9hidden7aGVsbG8x/mcp",
	} {
		var secrets secret.Redactor
		secrets.AddURL(address)
		secrets.Add(secret.InPath(address))
		testkit.Lacks(t, secrets.Redact(address), "hidden")
	}
	if found := secret.InPath("https://h/servers/campus-room-booking-v2/2025-11-25"); found != "" {
		t.Errorf("%q is a name", found)
	}
}
