package tokens

import (
	"bytes"
	"encoding/base64"

	"github.com/pkoukk/tiktoken-go"
	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// The encodings.
const (
	O200K  = "o200k_base"
	CL100K = "cl100k_base"
)

// The patterns that divide text into pieces are part of each encoding's definition.
const (
	lead         = `[^\r\n\p{L}\p{N}]?`
	upper        = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower        = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	contraction  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	digitsSigns  = `|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+`
	spaces       = `|\s*[\r\n]+|\s+(?!\S)|\s+`
	o200kPattern = lead + upper + `*` + lower + `+` + contraction + `?|` + lead + upper + `+` + lower + `*` + contraction + `?` +
		digitsSigns + `[\r\n/]*` + spaces
	cl100kPattern = contraction + `|` + lead + `\p{L}+` + digitsSigns + `[\r\n]*` + spaces
)

// load builds an encoder that cannot decode. It is many times quicker than tiktoken.GetEncoding,
// because the ranks are filled in after the constructor has built its decoding tables from none.
// Its inputs are compiled in, so a failure is a defect of the build.
func load(encoding string) *tiktoken.Tiktoken {
	pattern := cl100kPattern
	if encoding != CL100K {
		encoding, pattern = O200K, o200kPattern
	}
	file, err := assets.Assets.ReadFile(encoding + ".tiktoken")
	if err != nil {
		panic(err)
	}
	// Each line holds one token in base64, in order of rank.
	ends := make([]int32, 0, bytes.Count(file, []byte("\n")))
	decoded := make([]byte, 0, len(file)/2)
	for line := range bytes.Lines(file) {
		token, _, _ := bytes.Cut(line, []byte(" "))
		if decoded, err = base64.StdEncoding.AppendDecode(decoded, token); err != nil {
			panic(err)
		}
		ends = append(ends, int32(len(decoded)))
	}
	ranks := make(map[string]int, len(ends))
	core, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
	if err != nil {
		panic(err)
	}
	all, start := string(decoded), int32(0)
	for rank, end := range ends {
		ranks[all[start:end]] = rank
		start = end
	}
	return tiktoken.NewTiktoken(core, nil, nil)
}
