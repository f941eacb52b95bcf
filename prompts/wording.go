package prompts

import "strings"

// What a judge is told.
const (
	JudgeSystem Phrase = "judge/system"
	JudgeCase   Phrase = "judge/case"
	JudgeAsk    Phrase = "judge/ask"
)

// Wording returns every phrase by name, with its placeholders unfilled.
func Wording() map[string]string {
	wording := map[string]string{}
	entries, _ := files.ReadDir("model") // These are compiled in.
	for _, entry := range entries {
		content, _ := files.ReadFile("model/" + entry.Name())
		for _, section := range strings.Split("\n"+string(content), "\n## ")[1:] {
			name, text, _ := strings.Cut(section, "\n")
			wording[strings.TrimSuffix(entry.Name(), ".md")+"/"+name] = strings.TrimSpace(text)
		}
	}
	return wording
}
