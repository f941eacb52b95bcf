package jsonx

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// String returns v as compact JSON.
func (v *Value) String() string { return string(v.append(nil)) }

// MarshalJSON implements json.Marshaler.
func (v *Value) MarshalJSON() ([]byte, error) { return v.append(nil), nil }

func (v *Value) append(out []byte) []byte {
	switch {
	case v == nil:
		return append(out, "null"...)
	case v.Kind == String:
		return AppendString(out, v.Text)
	case v.Kind == Array:
		out = append(out, '[')
		for i, item := range v.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.append(out)
		}
		return append(out, ']')
	case v.Kind == Object:
		out = append(out, '{')
		for i, member := range v.Members {
			if i > 0 {
				out = append(out, ',')
			}
			out = member.Value.append(append(AppendString(out, member.Key), ':'))
		}
		return append(out, '}')
	}
	return append(out, v.Text...)
}

// AppendString appends text as a JSON string, escaping only what JSON requires.
func AppendString(out []byte, text string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	out = append(out, '"')
	for {
		plain := plainPrefix(text)
		if out = append(out, text[:plain]...); plain == len(text) {
			return append(out, '"')
		}
		switch c := text[plain]; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\r':
			out = append(out, `\r`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[plain+1:]
	}
}

// plainPrefix counts the bytes before the first that needs an escape.
func plainPrefix(text string) int {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(text)
}

// Quote returns text as a JSON string.
func Quote(text string) string { return string(AppendString(nil, text)) }

// Marshal is json.Marshal without the escaping of HTML.
func Marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Indent lays JSON out for reading. Anything else is returned as it is.
func Indent(text string) string {
	var out bytes.Buffer
	if json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}
