package toolbridge

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const maxName = 64

// LegalName reports whether every provider takes a function with this name.
func LegalName(name string) bool { return name != "" && len(name) <= maxName && legalize(name) == name }

func legalize(name string) string {
	name = strings.Map(func(r rune) rune {
		if r == '-' || ('0' <= r && r <= '9') || ('a' <= r|0x20 && r|0x20 <= 'z') {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] == '-' || ('0' <= name[0] && name[0] <= '9') {
		name = "_" + name
	}
	return name
}

// assignNames gives each function a legal name of its own, which does not depend on their order.
// A tool keeps its name if it can, then tries it made legal, then under its server's, then with a hash.
func assignNames(functions []*Function) {
	uses := map[string]int{}
	for _, f := range functions {
		uses[f.Own.Name]++
	}
	qualified := func(f *Function) string {
		if f.Server == nil {
			return "kunna__" + f.Own.Name
		}
		return legalize(f.Group() + "__" + f.Own.Name)
	}
	taken := map[string]bool{}
	for _, propose := range []func(*Function) string{
		func(f *Function) string {
			// A mirror holds its well-known name; the other built-ins give way to a server's tool.
			if LegalName(f.Own.Name) && (f.Server == nil) == isMirror(f.Own.Name) {
				return f.Own.Name
			}
			return ""
		},
		func(f *Function) string {
			if uses[f.Own.Name] == 1 && LegalName(f.Own.Name) {
				return f.Own.Name
			}
			return ""
		},
		func(f *Function) string {
			if uses[f.Own.Name] == 1 {
				return legalize(f.Own.Name)
			}
			return qualified(f)
		},
		func(f *Function) string {
			sum := sha256.Sum256([]byte(f.Group() + "\x00" + f.Own.Name))
			name := legalize(f.Own.Name)
			return name[:min(len(name), maxName-9)] + "_" + hex.EncodeToString(sum[:4])
		},
	} {
		bids := map[string][]*Function{}
		for _, f := range functions {
			if f.Name == "" {
				name := propose(f)
				bids[name] = append(bids[name], f)
			}
		}
		for name, bidders := range bids {
			if len(bidders) == 1 && name != "" && len(name) <= maxName && !taken[name] {
				bidders[0].Name, taken[name] = name, true
			}
		}
	}
}
