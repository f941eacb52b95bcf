package repl

func inspectorCommands() []Command { return nil }
