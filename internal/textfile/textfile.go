// Package textfile reads text as people save it: with a BOM, as UTF-16 or Windows-1252, with any line ending.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// MaxSettings is the largest config, suite or template file that is read.
const MaxSettings = 32 << 20

// Read returns a settings file as UTF-8 with \n line endings.
func Read(path string) (string, error) {
	data, err := ReadBytes(path, MaxSettings)
	if err != nil {
		return "", err
	}
	text, ok := Decode(data)
	if !ok {
		return "", fmt.Errorf("%s is not a text file; save it as UTF-8", path)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// ReadBytes returns a file's content, or refuses one past limit without reading it.
func ReadBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file in it", path)
	} else if err == nil && info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	return ReadAll(file, path, limit)
}

// ReadAll reads a stream to its end, or refuses it on passing limit.
func ReadAll(stream io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stream, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, err
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; split it or pass a part", name, limit>>20)
}

// Decode returns data as UTF-8 without a BOM. It reports false for binary data.
func Decode(data []byte) (string, bool) {
	if wide := utf16Of(data); wide != nil {
		text, err := wide.NewDecoder().Bytes(data)
		return string(text), err == nil && !isBinary(text)
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	switch {
	case isBinary(data):
		return "", false
	case utf8.Valid(data):
		return string(data), true
	case mostlyUTF8(data):
		return strings.ToValidUTF8(string(data), "\ufffd"), true
	}
	text, err := charmap.Windows1252.NewDecoder().Bytes(data)
	return string(text), err == nil
}

// utf16Of recognises UTF-16 by its BOM, or by the zero bytes of opening ASCII.
func utf16Of(data []byte) encoding.Encoding {
	asciiAt := func(at int) bool {
		return len(data) >= 8 && len(data)%2 == 0 && data[at] != 0 && data[at+2] != 0 && data[at+4] != 0 &&
			data[1-at] == 0 && data[3-at] == 0 && data[5-at] == 0
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}) || asciiAt(0):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}) || asciiAt(1):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func isBinary(data []byte) bool {
	head := data[:min(len(data), 8192)]
	controls := 0
	for _, b := range head {
		if b == 0 {
			return true
		}
		if b < '\a' || (b > '\r' && b < ' ' && b != 0x1b) {
			controls++
		}
	}
	return controls > 2 && controls*25 > len(head)
}

// mostlyUTF8 tells UTF-8 with a few damaged bytes from a one-byte encoding.
func mostlyUTF8(data []byte) bool {
	balance := 0
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		data = data[size:]
	}
	return balance > 0
}

// IsFile reports whether path names a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
