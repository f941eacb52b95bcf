package repl

import "strings"

// matching returns the names that start with what was typed, in any letter case, or else those that hold it.
func matching(typed string, names []string) []string {
	var starting, holding []string
	typed = strings.ToLower(typed)
	for _, name := range names {
		if at := strings.Index(strings.ToLower(name), typed); at == 0 {
			starting = append(starting, name)
		} else if at > 0 {
			holding = append(holding, name)
		}
	}
	if len(starting) > 0 {
		return starting
	}
	return holding
}

// quoted makes each value one word. A folder's quote stays open, so that its files can follow.
func quoted(values []string) []string {
	for i, value := range values {
		if strings.ContainsAny(value, " \t\"") {
			if values[i] = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(value); !strings.HasSuffix(value, "/") {
				values[i] += `"`
			}
		}
	}
	return values
}

// An offer is a name, and the server or other source that has it.
type offer struct{ source, name string }

// matchingOffers writes a name as SOURCE:NAME where several sources have it, or where that is being typed.
func matchingOffers(typed string, offers []offer) []string {
	count := map[string]int{}
	for _, o := range offers {
		count[o.name]++
	}
	var bare, full []string
	for _, o := range offers {
		if full = append(full, o.source+":"+o.name); count[o.name] > 1 {
			bare = append(bare, full[len(full)-1])
		} else {
			bare = append(bare, o.name)
		}
	}
	// A URI's scheme may be its server's name too, so a bare name comes first.
	if found := matching(typed, bare); len(found) > 0 {
		return found
	}
	return matching(typed, full)
}
