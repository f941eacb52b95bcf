package repl

func suiteCommands() []Command { return nil }
