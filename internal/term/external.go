package term

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/kunna-agent/kunna-agent/internal/textfile"
	"github.com/kunna-agent/kunna-agent/internal/words"
)

// Edit opens text in the user's editor, in a private file with the given extension, and returns what was saved.
func (c *Console) Edit(ctx context.Context, text, extension string) (string, error) {
	if !c.Interactive {
		return "", errors.New("editing needs a terminal")
	}
	fallback := "vi"
	if runtime.GOOS == "windows" {
		fallback = "notepad"
	}
	argv, err := words.Split(cmp.Or(c.env.Get("VISUAL"), c.env.Get("EDITOR"), fallback))
	if err != nil || len(argv) == 0 {
		return "", errors.New("$EDITOR is not a command; set it to one, such as nano")
	}
	file, err := os.CreateTemp("", "kunna-*"+extension)
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(text); errors.Join(err, file.Close()) != nil {
		return "", fmt.Errorf("cannot write %s for the editor", file.Name())
	}
	// Ctrl-C belongs to the editor while it runs.
	editor := exec.CommandContext(context.WithoutCancel(ctx), argv[0], append(argv[1:], file.Name())...)
	editor.Env, editor.Stdin, editor.Stdout, editor.Stderr = c.env, c.in, c.Out.Writer, c.Out.Writer
	defer c.hold.lend()()
	if err := editor.Run(); err != nil {
		return "", fmt.Errorf("the editor %s failed (%w); set $EDITOR to another", argv[0], err)
	}
	edited, err := textfile.Read(file.Name())
	return strings.TrimSpace(edited), err
}
