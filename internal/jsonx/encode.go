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
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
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
